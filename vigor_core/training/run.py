"""A whole training run: resume, step, check, save."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from ..models.networks import best_device, half_precision
from ..preference.pairs import Pairs
from ..util.errors import DivergedError, VigorError
from ..util.files import AnyPath, file_hash, remove_stale_temp_files, short_hash
from ..util.packages import optional_imports
from ..util.processes import Processes
from ..util.progress import Progress, silent
from ..util.tensor_files import is_intact
from .lora_record import hashes_of_training_prompts, rank_of, record_of, trained_hashes
from .memory import Room, Step, plan_memory
from .model_files import trainable_wan
from .samples import Samples, check_pairs, tokens_together
from .settings import TrainingSettings
from .state import CHECKPOINT, read_history

Point = dict[str, float]
"""A step's `step`, `loss` and for DPO `margin`; at a check also `held_out_loss`, `_margin` and `_accuracy`."""
Watcher = Callable[[list[Point], float | None], None]
"""Told of the steps so far, and the seconds left once they are known."""

_TYPES = {"bf16": torch.bfloat16, "fp16": torch.float16, "fp32": torch.float32}


def train_lora(
    pairs: Pairs,
    model: AnyPath,
    folder: AnyPath,
    settings: TrainingSettings = TrainingSettings(),
    start_from: AnyPath | None = None,
    device: torch.device | None = None,
    progress: Progress = silent,
    watch: Watcher = lambda history, seconds_left: None,
    processes: Processes = Processes(),
) -> Path:
    """Train in `folder`, from its checkpoint if it has one, and return the LoRA's file.

    `start_from` is an earlier LoRA. It stays frozen as part of the reference model, and is included in the result.
    """
    folder, start_from = Path(folder), Path(start_from) if start_from else None
    source, device = trainable_wan(Path(model), settings.expert), device or best_device()
    name_of_pairs, pairs = pairs.path.name, pairs.without_deleted_prompts()
    tokens = tokens_together(check_pairs(pairs, source), settings.batch)
    if processes.size > settings.batch:
        raise VigorError(f"{processes.size} processes cannot share a batch of {settings.batch}. Raise the batch.")
    if start_from and not start_from.is_file():
        raise VigorError(f"There is no LoRA '{start_from}' to start from. Name its .safetensors file.")
    if start_from and record_of(start_from).get("expert") != source.expert:
        raise VigorError(
            f"'{start_from.name}' was not trained for the same expert as this run. Start from the LoRA of this model."
        )
    identity = {
        **settings.fixed(),
        "model": source.name,
        "weights": short_hash(list(map(file_hash, source.files))),
        "expert": source.expert,
        "pairs": name_of_pairs,
        "start_from": start_from and file_hash(start_from),
        "start_from_name": start_from and start_from.name,
    }
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / f".lock-{processes.rank}", timeout=0):
            remove_stale_temp_files(folder)
            checkpoint = folder / CHECKPOINT
            lora = folder / f"{folder.resolve().name}_{settings.steps}.safetensors"
            history = read_history(checkpoint, identity)
            if len(set(processes.gather([(len(history), lora.exists())]))) > 1:
                raise VigorError(f"The machines see different files in '{folder}'. Put it on shared storage.")
            watch(history[: settings.steps], None)
            # A LoRA that is cut off is written again, if the checkpoint is still at its step.
            if is_intact(lora) and len(history) >= settings.steps:
                return lora
            if is_intact(lora) or len(history) > settings.steps:
                cause = f"is at step {len(history)} already" if history else "has a LoRA but no checkpoint"
                raise VigorError(f"'{folder.name}' {cause}. Ask for more steps, or give this run a new name.")

            dtype = _TYPES.get(settings.precision) or half_precision(device)
            with optional_imports():
                from .trainer import Trainer
                from .wan import load_wan

            has_start_images = any(pairs.store.prompt(pair.prompt).image for pair in pairs.training)
            step = Step(source, settings, dtype, tokens, has_start_images, rank_of(start_from) if start_from else 0)
            plan = plan_memory(step, Room.on(device))
            transformer, samples = (
                load_wan(source, dtype, device, plan),
                Samples(pairs, source.family, source.noise_range),
            )
            trainer = Trainer(transformer, samples, settings, start_from, plan, processes)
            if history:
                trainer.state.restore(checkpoint)
            for block in transformer.blocks:  # A step can take minutes, and Cancel should not wait for it.
                block.register_forward_pre_hook(lambda *_: progress(len(trainer.state.history) / settings.steps))
            _Loop(trainer, checkpoint, identity, len(history)).run(watch)
            if processes.is_main_process:
                record: dict[str, Any] = {
                    "settings": settings.in_use(),
                    "model": source.name,
                    "expert": source.expert,
                    "pairs": name_of_pairs,
                    "file": lora.name,
                }
                earlier = trained_hashes(record_of(start_from), [pairs.store.folder]) if start_from else set()
                record["prompts"] = sorted(earlier | hashes_of_training_prompts(pairs))
                trainer.lora.save(lora, **record, score=pairs.score, start_from=start_from and start_from.name)
            return lora
    except Timeout as error:
        raise VigorError(f"Another process is training '{folder.name}'. Wait for it, or use a new name.") from error
    except torch.OutOfMemoryError as error:
        raise VigorError(
            "The device ran out of memory, although the run should have fitted. Close other programs that use it, and "
            "run again: it goes on from its checkpoint. Or generate smaller or shorter videos."
        ) from error


@dataclass
class _Loop:
    trainer: Any
    checkpoint: Path
    identity: dict[str, Any]
    saved: int

    def run(self, watch: Watcher) -> None:
        trainer, settings, history = self.trainer, self.trainer.settings, self.trainer.state.history
        first, start, last_save = len(history), time.monotonic(), time.monotonic()
        while len(history) < settings.steps:
            figures = self._interruptible(trainer.accumulate)
            # Only now are the last step's weights known to give a finite loss.
            if time.monotonic() - last_save >= 60 * settings.save_minutes:
                self._save()
                last_save = time.monotonic()
            if not trainer.update(figures):
                continue
            if len(history) % settings.check_every == 0 or len(history) == settings.steps:
                history[-1] |= self._interruptible(trainer.check)
            left = (time.monotonic() - start) / (len(history) - first) * (settings.steps - len(history))
            self._interruptible(partial(watch, history, left))
        self._save()

    def _interruptible(self, work: Callable[[], Any]) -> Any:
        """Work that leaves the weights alone. If it is cancelled or fails, the steps so far are saved."""
        try:
            return work()
        except DivergedError:
            raise
        except BaseException:
            self._save()
            raise

    def _save(self) -> None:
        state = self.trainer.state
        if self.trainer.processes.is_main_process and len(state.history) > self.saved:
            state.save(self.checkpoint, self.identity)
            self.saved = len(state.history)
