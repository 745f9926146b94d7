"""Stock guiders, a sampler and a decoder, as the generator of a search over drafts."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import comfy.model_management as management
import psutil
import torch

from ...vigor_core.search.beam import Path
from ...vigor_core.search.drafts.plan import DraftPlan
from ...vigor_core.search.generator import Block
from ...vigor_core.util.errors import ModelError, VigorError
from ...vigor_core.util.progress import Progress
from .causal_wan import is_causal
from .latents import decoded, latent_parts
from .sampling import Draft, Sampling


@dataclass(frozen=True, eq=False)
class StockGenerator:
    sampling: Sampling
    layout: DraftPlan
    vae: Any
    scoring_vae: Any = None
    """What decodes the drafts, if not `vae`. A finished take is always judged as `vae` decodes it."""
    trim_latent: int = 0
    """Latent frames at the start that hold reference images."""

    def __post_init__(self) -> None:
        video = latent_parts(self.sampling.latent["samples"])[0]
        if is_causal(self.sampling.guider.model_patcher):
            raise ModelError("This model is causal, so it makes no drafts. Use Search: Start and Search.")
        if video.ndim != 5 or len(video) != 1 or self._shown(video).shape[2] < 2:
            raise VigorError(
                "The latent must be one video of several frames. Set its batch size to 1 and raise seeds instead, "
                "or raise its length."
            )
        if self.sampling.sigmas[-1] > 0.01:
            raise VigorError(
                "The sigmas stop before the video is clean. Connect the whole schedule: for two experts, switch_step "
                "splits it."
            )
        for name, vae in (("vae", self.vae), ("scoring_vae", self.scoring_vae)):
            if vae is not None and (vae.latent_channels, vae.latent_dim) != (video.shape[1], 3):
                raise ModelError(
                    f"The {name} does not decode this model's latents. Use the model's own VAE. Its tiny decoder is "
                    "lighttaew2_1 for Wan 14B and 1.3B, lighttaew2_2 for Wan 2.2 5B, and taeltx2_3 for LTX-2.3."
                )
        if (needed := self._memory_needed) > (free := psutil.virtual_memory().total // 2):
            raise VigorError(
                f"These drafts can need {needed / 1e9:.0f} GB of RAM while they wait, and half of all RAM is "
                f"{free / 1e9:.0f} GB. Use fewer seeds, earlier checkpoints or a smaller video."
            )

    @property
    def _memory_needed(self) -> int:
        """For each draft: two answers of the model for each step so far, and three latents for each checkpoint."""
        size = sum(part.numel() * 4 for part in latent_parts(self.sampling.latent["samples"]))
        checkpoints = self.layout.checkpoints
        return size * self.layout.most_drafts * (2 * checkpoints[-1].step + 3 * len(checkpoints)) if checkpoints else 0

    def grow(self, parent: Block | None, seed: int, progress: Progress) -> Draft:
        draft: Draft = Draft.of(seed) if parent is None else parent.latent
        if seed != draft.seed:
            draft = self.sampling.branched(draft, seed, self.layout.variation)
        stop = self.layout.ends[0 if parent is None else parent.index + 1]
        return self.sampling.advanced(draft, stop, self.layout.looks_from(stop), progress)

    def images(self, block: Block, progress: Progress) -> torch.Tensor:
        management.throw_exception_if_processing_interrupted()
        is_draft = block.latent.step < self.layout.steps
        vae = self.scoring_vae if is_draft and self.scoring_vae else self.vae
        # A tiny decoder does not clamp, and a little below 0 would pass for a range of -1 to 1.
        return decoded(vae, self._shown(latent_parts(block.latent.samples)[0])).clamp_(0, 1)

    def latent(self, path: Path) -> dict[str, Any]:
        assert path.tip is not None
        return self.sampling.as_latent(path.tip.latent)

    def retain(self, tips: Iterable[Block]) -> None:
        """A draft holds all its own state, which goes when its path is dropped."""

    def _shown(self, video: torch.Tensor) -> torch.Tensor:
        """Without reference images, and without the guide frames that LTX appends."""
        from comfy_extras.nodes_lt import get_keyframe_idxs

        positive = getattr(self.sampling.guider, "original_conds", {}).get("positive", [])
        guides = get_keyframe_idxs([(None, each) for each in positive], video.shape)[1]
        return video[:, :, self.trim_latent : video.shape[2] - guides]
