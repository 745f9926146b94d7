"""Train a LoRA for Wan 2.1 or 2.2, and print its path. Run the same command again to resume."""

import argparse
import json
import os
from datetime import timedelta
from pathlib import Path
from typing import Any

from ..preference.pairs import Pairs
from ..training.settings import SETTINGS, TrainingSettings
from ..util.errors import VigorError
from ..util.processes import Processes
from ..util.progress import silent
from ..util.words import counted
from .console import chosen_device, every, folder, say


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("pairs", type=Path, metavar="PAIRS", help="the file that `vigor pairs` wrote, or a store that has only one")
    add("--model", type=Path, required=True, help="a Wan .safetensors file, or a diffusers folder")
    add("--output", type=folder, required=True, metavar="FOLDER", help="for the checkpoint and the LoRA")
    add("--method", choices=("sft", "dpo"), default="dpo", help="default: dpo")
    add("--start-from", type=Path, metavar="LORA", help="an SFT LoRA. DPO trains against it, and the result holds both")
    add("--device", help="such as cuda:1 or cpu (default: the best there is)")
    add("--json", action="store_true", help="print one JSON object for each step, and then one with the LoRA's path")
    add = parser.add_argument_group("settings").add_argument
    for setting in SETTINGS:
        sft, dpo = (getattr(TrainingSettings.of(method), setting.name) for method in ("sft", "dpo"))
        default = f"for DPO: {dpo}" if setting.metadata["dpo"] else dpo if sft == dpo else f"SFT {sft}, DPO {dpo}"
        kinds: dict[Any, Any] = {
            bool: {"action": argparse.BooleanOptionalAction},
            str: {"choices": setting.metadata["limits"]},
        }
        kind = kinds.get(setting.type, {"type": setting.type, "metavar": "N"})
        add(f"--{setting.name.replace('_', '-')}", help=f"{setting.metadata['about']} ({default})", **kind)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace, processes: Processes) -> int:
    from ..training.run import train_lora

    given = {setting.name: value for setting in SETTINGS if (value := getattr(options, setting.name)) is not None}
    settings, pairs = TrainingSettings.of(options.method, **given), Pairs.load(options.pairs)
    if unused := given.keys() - settings.in_use().keys():
        raise VigorError(f"--{min(unused).replace('_', '-')} applies only to DPO. Leave it out, or use --method dpo.")
    if gone := len(pairs.training) - len(pairs.without_deleted_prompts().training):
        say(f"Training goes on without {counted(gone, 'pair')} of deleted prompts.")
    # diffusers would advise an upgrade of one of ComfyUI's own packages, which training does not use.
    os.environ.setdefault("DIFFUSERS_VERBOSITY", "error")
    told = 0

    def tell(**event: Any) -> None:
        print(json.dumps(event), flush=True)

    def watch(history: list[dict[str, float]], seconds_left: float | None) -> None:
        nonlocal told
        if processes.is_main_process and options.json:
            for point in history[told:]:
                tell(**point, seconds_left=seconds_left)
        elif processes.is_main_process and history:
            figures = ", ".join(f"{name} {value:.4g}" for name, value in history[-1].items() if name != "step")
            left = "from the checkpoint" if seconds_left is None else f"{timedelta(seconds=round(seconds_left))} left"
            say(f"Step {len(history)}/{settings.steps}: {figures}; {left}")
        told = len(history)

    # A program that reads these lines stops the run by closing the pipe. The steps so far are then saved.
    progress = every(1, lambda done: tell(progress=done)) if options.json and processes.is_main_process else silent
    lora = train_lora(
        pairs,
        options.model,
        options.output,
        settings,
        options.start_from,
        chosen_device(options),
        progress,
        watch,
        processes,
    )
    if processes.is_main_process:
        print(json.dumps({"lora": str(lora)}) if options.json else lora)
    return 0
