"""A whole training run: resume, step, check, save."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from filelock import FileLock, Timeout

from ..models.networks import best_device, half_precision
from ..preference.pairs import Pairs
from ..util.errors import DivergedError, FileInUseError, VigorError
from ..util.files import AnyPath, file_hash, remove_stale_temp_files, short_hash
from ..util.packages import optional_imports
from ..util.processes import Processes
from ..util.progress import Progress, silent
from ..util.tensor_files import is_intact
from .lora_record import hashes_of_training_prompts, rank_of, record_of, trained_hashes
from .memory import FreeMemory, StepSize, plan_memory
from .model_files import WanFiles, trainable_wan
from .samples import Samples, check_pairs, tokens_together
from .settings import TrainingSettings
from .state import CHECKPOINT, prompts_so_far, read_history

Point = dict[str, float]
"""A step's `step`, `loss` and for DPO `margin`; at a check also `held_out_loss`, `_margin` and `_accuracy`."""
Watcher = Callable[[list[Point], float | None], None]
"""Told of the steps so far, and the seconds left once they are known."""

_LAST_SAVE_TRIES = 60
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
    source = trainable_wan(Path(model), settings.expert)
    run = _Run(pairs.without_deleted_prompts(), pairs.path.name, source, settings, start_from, processes)
    device, checkpoint = device or best_device(), folder / CHECKPOINT
    step_size = run.checked_size(device)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / f".lock-{processes.rank}", timeout=0):
            remove_stale_temp_files(folder)
            lora = folder / f"{folder.resolve().name}_{settings.steps}.safetensors"
            identity = run.identity(prompts_so_far(checkpoint))
            history = read_history(checkpoint, identity)
            if len(set(processes.gather([(len(history), lora.exists())]))) > 1:
                raise VigorError(f"The machines see different files in '{folder}'. Put it on shared storage.")
            watch(history[: settings.steps], None)
            # A LoRA that is cut off is written again, if the checkpoint is still at its step.
            if is_intact(lora) and len(history) >= settings.steps:
                return lora
            if is_intact(lora) or len(history) > settings.steps:
                cause = f"is at step {len(history)} already" if history else "has a LoRA but no checkpoint"
                raise VigorError(f"'{folder.name}' {cause}. Ask for at least that many steps, or use a new name.")

            trainer = run.trainer(step_size, device)
            if history:
                trainer.state.restore(checkpoint)
            for block in trainer.objective.model.blocks:  # A step can take minutes, and Cancel should not wait for it.
                block.register_forward_pre_hook(lambda *_: progress(len(trainer.state.history) / settings.steps))
            _Loop(trainer, checkpoint, identity, len(history)).run(watch)
            if processes.is_main_process:
                trainer.lora.save(lora, **run.record(), file=lora.name, prompts=identity["prompts"])
            return lora
    except Timeout as error:
        raise VigorError(f"Another process is training '{folder.name}'. Wait for it, or use a new name.") from error
    except torch.OutOfMemoryError as error:
        raise VigorError(
            "The device ran out of memory, although the run should have fitted. Close other programs that use it, and "
            "run again: it goes on from its checkpoint. Or generate smaller or shorter videos."
        ) from error


@dataclass(frozen=True)
class _Run:
    """What is to be trained, on what."""

    pairs: Pairs
    name_of_pairs: str
    source: WanFiles
    settings: TrainingSettings
    start_from: Path | None
    processes: Processes

    def checked_size(self, device: torch.device) -> StepSize:
        """Raises what would otherwise end the run after its model is loaded."""
        settings, start_from = self.settings, self.start_from
        tokens = tokens_together(check_pairs(self.pairs, self.source), settings.batch)
        if (count := self.processes.size) > settings.batch:
            raise VigorError(f"{count} processes cannot share a batch of {settings.batch}. Raise the batch.")
        if start_from and not start_from.is_file():
            raise VigorError(f"There is no LoRA '{start_from}' to start from. Name its .safetensors file.")
        if start_from and (record := record_of(start_from)) and record.get("expert") != self.source.expert:
            raise VigorError(f"'{start_from.name}' was not trained for the same expert. Start from this model's LoRA.")
        if device.type == "mps" and (self.source.fp8_share or settings.fp8_storage):
            raise VigorError("Apple's GPUs cannot hold fp8. Use the model's fp16 file, and turn fp8_storage off.")
        dtype = _TYPES.get(settings.precision) or half_precision(device)
        has_start_images = any(self.pairs.store.prompt(pair.prompt).image for pair in self.pairs.training)
        return StepSize(
            self.source, settings, dtype, tokens, has_start_images, rank_of(start_from) if start_from else 0
        )

    def identity(self, earlier_prompts: set[str]) -> dict[str, Any]:
        """What the checkpoint keeps of the run."""
        start_from = self.start_from
        inherited = trained_hashes(record_of(start_from), [self.pairs.store.folder]) if start_from else set()
        return {
            **self.settings.fixed(),
            "model": self.source.name,
            "weights": short_hash(list(map(file_hash, self.source.files))),
            "expert": self.source.expert,
            "pairs": self.name_of_pairs,
            "prompts": sorted(earlier_prompts | inherited | hashes_of_training_prompts(self.pairs)),
            "start_from": start_from and file_hash(start_from),
            "start_from_name": start_from and start_from.name,
        }

    def record(self) -> dict[str, Any]:
        """What the LoRA's file says of the run."""
        ranking = self.pairs.store.rankings().get(self.pairs.score)
        return {
            "settings": self.settings.in_use(),
            "model": self.source.name,
            "expert": self.source.expert,
            "pairs": self.name_of_pairs,
            "score": self.pairs.score,
            "reward": ranking and ranking.model,
            "start_from": self.start_from and self.start_from.name,
        }

    def trainer(self, step_size: StepSize, device: torch.device) -> Any:
        with optional_imports():
            from .trainer import Trainer
            from .wan import load_wan

        plan = plan_memory(step_size, FreeMemory.on(device))
        model = load_wan(self.source, step_size.dtype, device, plan)
        samples = Samples(self.pairs, self.source.family, self.source.noise_range)
        return Trainer(model, samples, self.settings, self.start_from, plan, self.processes)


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
                with suppress(FileInUseError):  # The next step tries again.
                    self._save()
                    last_save = time.monotonic()
            if not trainer.update(figures):
                continue
            if len(history) % settings.check_every == 0 or len(history) == settings.steps:
                history[-1] |= self._interruptible(trainer.check)
            left = (time.monotonic() - start) / (len(history) - first) * (settings.steps - len(history))
            self._interruptible(partial(watch, history, left))
        for _ in range(_LAST_SAVE_TRIES):  # A backup may hold a large checkpoint for minutes.
            with suppress(FileInUseError):
                return self._save()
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
        is_new = self.trainer.processes.is_main_process and len(state.history) > self.saved
        # Some attention kernels turn NaN into 0, so a finite loss does not prove this.
        if is_new and all(weight.isfinite().all() for weight in state.parameters.values()):
            state.save(self.checkpoint, self.identity)
            self.saved = len(state.history)
