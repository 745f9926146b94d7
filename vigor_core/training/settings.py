"""What a training run is asked to do."""

import math
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal

from ..util.errors import VigorError

Method = Literal["sft", "dpo"]
_BY_METHOD: dict[Method, dict[str, float]] = {
    "sft": {"learning_rate": 5e-5, "warmup_steps": 0},
    "dpo": {"learning_rate": 5e-6, "warmup_steps": 150},
}


def _setting(default: Any, about: str, *limits: Any, dpo: bool = False, free: bool = False) -> Any:
    """`limits` are the least and the most, or the choices. A `free` setting may change when a run is resumed."""
    return field(default=default, metadata={"about": about, "limits": limits, "dpo": dpo, "free": free})


@dataclass(frozen=True)
class TrainingSettings:
    """The nodes' inputs and the command's options are made from these fields. `of` gives a method's defaults."""

    method: Method = "dpo"
    steps: int = _setting(
        500,
        "How many training steps to run. To train longer, raise it and run again: training goes on where it stopped.",
        1,
        1_000_000,
        free=True,
    )
    learning_rate: float = _setting(
        5e-6,
        "How much the LoRA changes in each step. Lower it if the loss jumps, or raise it if the loss barely moves.",
        1e-8,
        1.0,
    )
    batch: int = _setting(
        8,
        "How many pairs each step learns from, over all GPUs. Raise it for steadier but slower steps. It does not "
        "change the memory needed.",
        1,
        4096,
    )
    rank: int = _setting(
        64, "The LoRA's size. Raise it to let the LoRA learn more, or lower it for a smaller file.", 1, 1024
    )
    alpha: float = _setting(
        128.0,
        "The LoRA's strength is alpha divided by rank. If you change rank, change alpha in proportion.",
        0.01,
        4096.0,
    )
    seed: int = _setting(
        0,
        "The seed for the LoRA's starting values, the order of the pairs and the noise. Keep it to resume a run.",
        0,
        2**48,
    )
    beta: float = _setting(
        500.0,
        "How closely the LoRA must stay to the model that it started from. Raise it if quality suffers, or lower it "
        "to allow a bigger change.",
        0.01,
        1e6,
        dpo=True,
    )
    beta_schedule: str = _setting(
        "constant",
        "constant uses the same beta at every noise level, and is recommended. paper lowers beta at high noise "
        "levels, as the VIGOR paper does.",
        "constant",
        "paper",
        dpo=True,
    )
    motion_weight: float = _setting(
        1.0,
        "The penalty for moving less than the starting model. Raise it if the LoRA makes videos too still. 0 turns "
        "it off.",
        0.0,
        100.0,
        dpo=True,
    )
    smoothness_weight: float = _setting(
        0.1,
        "The penalty for jerkier motion than the starting model's. Raise it if the LoRA makes videos flicker or "
        "jitter. 0 turns it off.",
        0.0,
        100.0,
        dpo=True,
    )
    warmup_steps: int = _setting(
        150,
        "The learning rate rises to its full value over this many steps. Raise it if the loss jumps at the start.",
        0,
        1_000_000,
    )
    shift: float = _setting(
        5.0,
        "Which noise levels are trained most. Raise it to favour high noise, which decides the layout, or lower it "
        "to favour fine detail.",
        0.1,
        100.0,
    )
    precision: str = _setting(
        "auto",
        "The number format for training. auto picks bf16 or fp16 on a GPU, and fp32 on the CPU. fp32 needs much "
        "more memory.",
        "auto",
        "bf16",
        "fp16",
        "fp32",
        free=True,
    )
    gradient_checkpointing: bool = _setting(
        True,
        "Saves a lot of GPU memory at some cost in speed. Leave it on: without it, only tiny videos fit.",
        free=True,
    )
    check_every: int = _setting(
        25,
        "How many steps pass between tests on the held-out pairs, which are never trained on. Raise it to spend "
        "less time testing.",
        1,
        1_000_000,
        free=True,
    )
    save_minutes: float = _setting(
        5.0,
        "How many minutes pass between saves of the training progress. Lower it to lose less in a crash. 0 saves "
        "after every step.",
        0.0,
        1440.0,
        free=True,
    )
    expert: str = _setting(
        "auto",
        "Wan 2.2 14B is two models, and each needs its own LoRA. Choose high for the high-noise model, which decides "
        "the layout and motion, or low for the low-noise one. none is for a 14B model that works alone. Leave it on "
        "auto for any other.",
        "auto",
        "high",
        "low",
        "none",
        free=True,  # A run keeps the expert that this comes to, which auto and none share.
    )
    fp8_storage: bool = _setting(
        False,
        "Keeps the model's frozen weights in fp8, which halves their memory and rounds them slightly. An fp8 file "
        "is always kept so. Turn it on if a run says that it will not fit.",
        free=True,
    )

    @classmethod
    def of(cls, method: Method, **changes: Any) -> "TrainingSettings":
        values: dict[str, Any] = {**_BY_METHOD.get(method, {}), **changes}
        return cls(method, **values)

    def __post_init__(self) -> None:
        if self.method not in _BY_METHOD:
            raise VigorError(f"The method is '{self.method}'. Choose sft or dpo.")
        for setting in SETTINGS:
            value, limits = getattr(self, setting.name), setting.metadata["limits"]
            if setting.type is str and value not in limits:
                raise VigorError(f"{setting.name} is '{value}'. Choose one of {', '.join(limits)}.")
            if setting.type in (int, float) and not (math.isfinite(value) and limits[0] <= value <= limits[1]):
                raise VigorError(f"{setting.name} is {value}. Set it from {limits[0]:g} to {limits[1]:g}.")

    @property
    def clips_in_a_loss(self) -> int:
        return 2 if self.method == "dpo" else 1

    def in_use(self) -> dict[str, Any]:
        unused = {setting.name for setting in SETTINGS if setting.metadata["dpo"] and self.method != "dpo"}
        return {name: value for name, value in asdict(self).items() if name not in unused}

    def as_options(self) -> list[str]:
        """For `vigor train`."""
        options = []
        for name, value in self.in_use().items():
            option = name.replace("_", "-")
            options.append(f"--{'' if value else 'no-'}{option}" if isinstance(value, bool) else f"--{option}={value}")
        return options

    def fixed(self) -> dict[str, Any]:
        """Those that a resumed run must share with its checkpoint."""
        free = {setting.name for setting in SETTINGS if setting.metadata["free"]}
        return {name: value for name, value in self.in_use().items() if name not in free}


SETTINGS = fields(TrainingSettings)[1:]
