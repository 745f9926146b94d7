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
    steps: int = _setting(500, "Optimiser steps. Raise it later to go on from the checkpoint.", 1, 1_000_000, free=True)
    learning_rate: float = _setting(5e-6, "Adam's, constant after the warm-up.", 1e-8, 1.0)
    batch: int = _setting(8, "Pairs in a step, over all processes. It does not change the memory needed.", 1, 4096)
    rank: int = _setting(64, "Of the LoRA on each attention's q, k, v and o.", 1, 1024)
    alpha: float = _setting(128.0, "The LoRA is scaled by alpha over rank.", 0.01, 4096.0)
    seed: int = _setting(0, "For the LoRA's start, the order of the pairs and the noise.", 0, 2**48)
    beta: float = _setting(500.0, "Higher stays closer to the reference model.", 0.01, 1e6, dpo=True)
    beta_schedule: str = _setting(
        "constant",
        "paper multiplies beta by 1 - t^2. Flow-DPO's authors advise constant.",
        "constant",
        "paper",
        dpo=True,
    )
    motion_weight: float = _setting(1.0, "Eq. 8: the cost of moving less than the reference.", 0.0, 100.0, dpo=True)
    smoothness_weight: float = _setting(
        0.1, "Eq. 8: the cost of jerking more than the reference.", 0.0, 100.0, dpo=True
    )
    warmup_steps: int = _setting(150, "The learning rate rises evenly over these.", 0, 1_000_000)
    shift: float = _setting(5.0, "Higher trains more on noisy timesteps, which decide the layout.", 0.1, 100.0)
    precision: str = _setting(
        "auto", "auto is bf16 or fp16 on a GPU, and fp32 on the CPU.", "auto", "bf16", "fp16", "fp32", free=True
    )
    gradient_checkpointing: bool = _setting(True, "Off is faster, but only tiny clips fit.", free=True)
    check_every: int = _setting(25, "Steps between checks on the held-out pairs.", 1, 1_000_000, free=True)
    save_minutes: float = _setting(
        5.0, "The least time between checkpoints. 0 saves each step.", 0.0, 1440.0, free=True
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
