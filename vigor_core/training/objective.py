"""From a batch of pairs to its loss."""

from dataclasses import dataclass
from typing import Any

import torch

from . import losses
from .lora import Lora
from .samples import TOKENS_AT_ONCE, Batch
from .settings import TrainingSettings
from .wan import flow


@dataclass(frozen=True)
class Objective:
    model: Any
    lora: Lora
    settings: TrainingSettings

    def __call__(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor]:
        """Each pair's loss and margin. SFT has no margin, and gives 0."""
        settings = self.settings
        if settings.method == "sft":
            noisy = losses.noised(batch.winner, batch.noise, batch.frame_times)
            own = flow(self.model, noisy, batch.frame_times, batch.condition)
            loss = losses.flow_error(own, batch.winner, batch.noise, batch.condition.given)
            return loss, torch.zeros_like(loss)
        margin, _, estimates = self.compare(batch)
        loss = losses.dpo_loss(margin)
        for own, reference in estimates:
            loss = loss + settings.motion_weight / 2 * losses.motion_penalty(own, reference)
            loss = loss + settings.smoothness_weight / 2 * losses.smoothness_penalty(own, reference)
        return loss, margin

    @torch.no_grad()
    def check(self, batch: Batch) -> torch.Tensor:
        """The sums of the loss without Eq. 8, of the margin, and of the pairs ranked rightly. A tie counts half."""
        margin, errors, _ = self.compare(batch)
        loss = errors[0] if self.settings.method == "sft" else losses.dpo_loss(margin)
        return torch.stack([loss, margin, (margin.sign() + 1) / 2]).sum(1)

    def compare(self, batch: Batch) -> tuple[torch.Tensor, torch.Tensor, list[list[torch.Tensor]]]:
        """The margins, the errors (2, B), and for winners and for losers the model's and the reference's x0."""
        cleans, times, given = (batch.winner, batch.loser), batch.frame_times, batch.condition.given
        noisy = [losses.noised(clean, batch.noise, times) for clean in cleans]
        with self.lora.switched_off():
            reference = self._flows(noisy, batch)
        own = self._flows(noisy, batch)
        errors, reference_errors = (
            torch.stack([losses.flow_error(flows[side], cleans[side], batch.noise, given) for side in (0, 1)])
            for flows in (own, reference)
        )
        margin = losses.dpo_margin(
            errors, reference_errors, batch.time, self.settings.beta, self.settings.beta_schedule
        )

        def estimate(flows: list[torch.Tensor], side: int) -> torch.Tensor:
            return losses.with_given_frames(losses.denoised(noisy[side], flows[side], times), cleans[side], given)

        return margin, errors, [[estimate(own, side), estimate(reference, side)] for side in (0, 1)]

    def _flows(self, noisy: list[torch.Tensor], batch: Batch) -> list[torch.Tensor]:
        """Large clips go one at a time, so that the backward pass holds one clip's block and not two."""
        if 2 * batch.tokens > TOKENS_AT_ONCE:
            return [flow(self.model, side, batch.frame_times, batch.condition) for side in noisy]
        both = Batch.joined([batch, batch])
        return list(flow(self.model, torch.cat(noisy), both.frame_times, both.condition).chunk(2))
