"""Train SFT and Train DPO."""

from contextlib import suppress
from dataclasses import Field
from pathlib import Path
from typing import Any, ClassVar

import folder_paths

from ..vigor_core.preference.pairs import Pairs
from ..vigor_core.training.curves import curves
from ..vigor_core.training.model_files import trainable_wan
from ..vigor_core.training.settings import SETTINGS, Method, TrainingSettings
from ..vigor_core.training.state import pairs_of_run, steps_saved
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.files import copy_without_replacing, file_name_for
from ..vigor_core.util.words import counted
from .candidates import CATEGORY
from .host import api
from .host.api import io
from .host.folders import ModelFolder, folder_of
from .host.progress import progress_bar, tell_panel
from .host.training_process import History, train_in_process
from .loaders import DIFFUSION

LORAS = ModelFolder("loras", ())
_BASIC = ("steps", "learning_rate", "batch", "beta", "expert")
_OPTIONAL = ("expert", "fp8_storage")


def _diffusers_folders() -> dict[str, Path]:
    roots = map(Path, folder_paths.get_folder_paths("diffusers"))
    found = (config.parents[1] for root in roots for config in sorted(root.glob("*/transformer/config.json")))
    return {f"diffusers/{folder.name}": folder for folder in found}


def _model_path(name: str) -> Path:
    return _diffusers_folders().get(name) or DIFFUSION.path(name)


def _setting_input(setting: "Field[Any]", default: Any) -> Any:
    limits = setting.metadata["limits"]
    options = {"default": default, "tooltip": setting.metadata["about"], "advanced": setting.name not in _BASIC}
    options["optional"] = setting.name in _OPTIONAL
    if setting.type is bool:
        return io.Boolean.Input(setting.name, **options)
    if setting.type is str:
        return io.Combo.Input(setting.name, list(limits), **options)
    if setting.type is int:
        # The page would draw a new seed for each run, and then no run could be resumed.
        return io.Int.Input(setting.name, min=limits[0], max=limits[1], control_after_generate=False, **options)
    step = 1e-7 if setting.name == "learning_rate" else 0.01
    return io.Float.Input(setting.name, min=limits[0], max=limits[1], step=step, round=False, **options)


class _Train(io.ComfyNode):
    METHOD: ClassVar[Method]
    ABOUT: ClassVar[str]

    @classmethod
    def define_schema(cls) -> Any:
        defaults = TrainingSettings.of(cls.METHOD).in_use()
        return io.Schema(
            node_id=f"VigorTrain{cls.METHOD.title()}",
            display_name=f"Train {cls.METHOD.upper()}",
            category=CATEGORY,
            description=cls.ABOUT,
            search_aliases=["train lora"],
            inputs=[
                api.Pairs.Input("pairs", tooltip="The winner and loser videos to learn from, from Build Pairs."),
                io.Combo.Input(
                    "model_name",
                    [*DIFFUSION.choices(), *_diffusers_folders()],
                    tooltip="The model to train a LoRA for: a file in models/diffusion_models, or a folder in "
                    "models/diffusers. It must be Wan 2.1 or 2.2, and may be fp8 but not GGUF.",
                ),
                io.String.Input(
                    "name",
                    default=f"geometry-{cls.METHOD}",
                    tooltip="The name of the training run and of its LoRA. Keep it to resume the run, or type a "
                    "new one to start afresh.",
                ),
                io.String.Input(
                    "start_from",
                    default="",
                    tooltip="An earlier LoRA to build on: type or connect the lora_name of Train SFT. Leave it "
                    "empty to start from the base model.",
                ),
                *(_setting_input(setting, defaults[setting.name]) for setting in SETTINGS if setting.name in defaults),
            ],
            outputs=[
                io.AnyType.Output(
                    "lora_name",
                    tooltip="The saved LoRA's name. Connect it to lora_name on a LoRA loader, or to start_from on "
                    "Train DPO.",
                )
            ],
            is_output_node=True,
        )

    @classmethod
    def validate_inputs(cls, model_name: str | None = None, expert: str | None = "auto") -> Any:
        """Refuse a model when the run is queued, and not after the nodes before this one have run all night."""
        try:
            return model_name is None or bool(trainable_wan(_model_path(model_name), expert or "none"))
        except VigorError as error:
            return str(error)

    @classmethod
    def execute(cls, pairs: Pairs, model_name: str, name: str, start_from: str, **settings: Any) -> Any:
        folder = folder_of("output") / "vigor" / "training" / file_name_for(name.strip())
        own = pairs_of_run(folder, pairs)
        kept, note = len(own.without_deleted_prompts().training), ""
        if kept < len(own.training):
            note = f"It goes on without {counted(len(own.training) - kept, 'pair')} of deleted prompts."
        if own.without_deleted_prompts().training != pairs.training:
            note += (
                f" This run keeps the {kept} pairs that it began with. "
                f"Give it a new name to train on the store's present {len(pairs.training)}."
            )
        chosen, progress = TrainingSettings.of(cls.METHOD, **settings), progress_bar()

        def panel(history: History) -> dict[str, Any]:
            left = history[-1]["seconds_left"] if history else None
            return {
                "curves": curves(history),
                "step": len(history),
                "steps": chosen.steps,
                "seconds_left": left,
                "note": note,
            }

        def watch(history: History) -> None:
            tell_panel({"vigor_training": [panel(history)]})

        start = LORAS.path(start_from.strip()) if start_from.strip() else None
        try:
            lora, history = train_in_process(own, _model_path(model_name), folder, chosen, start, progress, watch)
        except BaseException:
            with suppress(VigorError):  # The first error is the one to show.
                tell_panel({"vigor_saved": [steps_saved(folder)]})
            raise
        published = copy_without_replacing(lora, Path(folder_paths.get_folder_paths("loras")[0], "vigor"))
        lora_name = str(Path("vigor", published.name))
        return io.NodeOutput(lora_name, ui={"vigor_training": [{**panel(history), "lora": lora_name}]})


class TrainSft(_Train):
    METHOD = "sft"
    ABOUT = (
        "Trains a LoRA to imitate the best video of each prompt (SFT, supervised fine-tuning). If you cancel, the "
        "next run goes on where it stopped."
    )


class TrainDpo(_Train):
    METHOD = "dpo"
    ABOUT = (
        "Trains a LoRA towards each prompt's best video and away from its worst (DPO, direct preference "
        "optimisation). If you cancel, the next run goes on where it stopped."
    )
