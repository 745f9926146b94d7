"""One optimiser step, and one check on the held-out pairs."""

from pathlib import Path
from typing import Any

import torch

from ..util.errors import DivergedError
from ..util.processes import Processes
from .lora import Lora
from .memory import MemoryPlan
from .objective import Objective
from .recomputing import recompute_blocks
from .samples import Samples, held_out_draws, training_draws
from .settings import TrainingSettings
from .state import State

_GRADIENT_CLIP = 1.0


class Trainer:
    def __init__(
        self,
        model: Any,
        samples: Samples,
        settings: TrainingSettings,
        start_from: Path | None = None,
        plan: MemoryPlan = MemoryPlan(),
        processes: Processes = Processes(),
    ) -> None:
        self.samples, self.settings, self.processes = samples, settings, processes
        self.device = model.patch_embedding.weight.device
        self.lora = Lora(model, settings.rank, settings.alpha, settings.seed, start_from)
        if settings.gradient_checkpointing:
            recompute_blocks(model, plan)
        self.objective = Objective(model, self.lora, settings)
        parameters = self.lora.parameters()
        self.weights = list(parameters.values())
        optimiser = torch.optim.Adam(self.weights, settings.learning_rate, fused=True)
        scaler = torch.amp.GradScaler(self.device.type, enabled=model.patch_embedding.weight.dtype == torch.float16)
        self.state = State(parameters, optimiser, scaler)

    def accumulate(self) -> dict[str, float]:
        """The next step's gradients, over all processes. The state is not touched, so this may be cut short."""
        settings, state = self.settings, self.state
        state.optimiser.zero_grad()
        draws = self.processes.shard(training_draws(self.samples.pairs, settings, len(state.history)))
        sums = torch.zeros(2, device=self.device)
        for batch in self.samples.batches(draws, settings.shift, self.device):
            loss, margin = self.objective(batch)
            state.scaler.scale(loss.sum() / settings.batch).backward()
            sums += torch.stack([loss, margin]).detach().sum(1)
        if self.processes.size > 1:
            # One exchange for each step. DistributedDataParallel cannot follow adapters that are switched off and on.
            gradients = [weight.grad for weight in self.weights if weight.grad is not None]
            total = self.processes.all_reduce(torch.nn.utils.parameters_to_vector(gradients))
            torch.nn.utils.vector_to_parameters(total, gradients)
        sums = self.processes.all_reduce(sums) / settings.batch
        if not sums.isfinite().all():
            raise self._diverged("loss")
        return dict(zip(("loss", "margin") if settings.method == "dpo" else ("loss",), sums.tolist(), strict=False))

    def update(self, figures: dict[str, float]) -> bool:
        """False if fp16 overflowed. The step is then to be done again, with the smaller scale that this has set."""
        settings, state = self.settings, self.state
        step = len(state.history) + 1
        state.scaler.unscale_(state.optimiser)
        norm = torch.nn.utils.clip_grad_norm_(self.weights, _GRADIENT_CLIP)
        if not norm.isfinite():
            scale = state.scaler.get_scale()
            if scale <= 1:
                raise self._diverged("gradient")
            state.scaler.update(scale / 2)
            return False
        state.optimiser.param_groups[0]["lr"] = settings.learning_rate * min(step / max(settings.warmup_steps, 1), 1)
        state.scaler.step(state.optimiser)
        state.scaler.update()
        state.history.append({"step": step, **figures})
        return True

    def check(self) -> dict[str, float]:
        draws = held_out_draws(self.samples.pairs)
        if not draws:
            return {}
        sums = torch.zeros(3, device=self.device)
        for batch in self.samples.batches(self.processes.shard(draws), self.settings.shift, self.device):
            sums += self.objective.check(batch)
        means = self.processes.all_reduce(sums) / len(draws)
        if not means.isfinite().all():
            raise self._diverged("held-out loss")
        return dict(zip(("held_out_loss", "held_out_margin", "held_out_accuracy"), means.tolist(), strict=True))

    def _diverged(self, what: str) -> DivergedError:
        return DivergedError(
            f"The {what} is not a number after {len(self.state.history)} steps. The last good checkpoint is kept. "
            "Resume with bf16 or fp32 precision, or start a new run with a lower learning rate."
        )
