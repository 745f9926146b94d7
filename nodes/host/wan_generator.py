"""Causal Wan and its decoder, as the search's generator."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import comfy.model_management as management
import torch

from ...vigor_core.search.beam import Path
from ...vigor_core.search.generator import Block, FrameLayout
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.progress import Progress, with_progress
from ...vigor_core.video.clip import Frame, working_frames
from . import streaming
from .causal_wan import CausalWan
from .memory import load_whole
from .search_cache import CACHE, offloaded


@dataclass(frozen=True, eq=False)
class WanGenerator:
    wan: CausalWan
    vae: Any
    scoring_vae: Any
    """What decodes the candidates: `vae` itself, or a tiny decoder."""

    def __post_init__(self) -> None:
        streaming.check_decoder(self.vae, "vae")
        streaming.check_decoder(self.scoring_vae, "scoring_vae")
        have = management.get_total_memory(self.wan.patcher.load_device) - management.extra_reserved_memory()
        if self.memory_needed > have:
            raise VigorError(
                f"This search needs {self.memory_needed / 1e9:.1f} GB, {self.wan.kv_bytes / 1e9:.1f} GB of it for the "
                f"KV cache, and the device has {have / 1e9:.1f} GB. Shorten the video, lower its size, "
                "or connect the tiny decoder lighttaew2_1 as scoring_vae."
            )

    @property
    def layout(self) -> FrameLayout:
        return self.wan.layout

    @property
    def memory_needed(self) -> int:
        """Bytes on the device, without the reward model. It does not depend on the number of paths."""
        weights = self.wan.weight_bytes + self.scoring_vae.patcher.model_size()
        return int(weights + self.wan.kv_bytes + self._working_bytes)

    @property
    def _working_bytes(self) -> int:
        return max(self.wan.working_bytes, streaming.working_bytes(self.scoring_vae, *self.wan.canvas.shape[3:]))

    def grow(self, parent: Block | None, seed: int, progress: Progress) -> torch.Tensor:
        # One call for all three, so that loading one never evicts another.
        models = [self.wan.patcher, self.wan.buffer().patcher, self.scoring_vae.patcher]
        load_whole(models, self._working_bytes)
        return self.wan.grow(parent, seed, progress)

    def frames(self, block: Block, progress: Progress) -> Sequence[Frame]:
        CACHE.serve(self.wan)
        return CACHE.get(block, "frames") or self._decode(block, progress)

    def retain(self, tips: Iterable[Block]) -> None:
        CACHE.retain(tips)

    def result(self, path: Path) -> tuple[torch.Tensor, torch.Tensor]:
        """The path's latent for ComfyUI, and its IMAGE from the full VAE. The search's memory is freed."""
        assert path.tip is not None
        blocks = path.tip.chain()
        latent = torch.cat([self._latent(block) for block in blocks], dim=2)
        pixels = [CACHE.get(block, "pixels") for block in blocks]
        CACHE.clear()
        if any(part is None for part in pixels):
            return latent, self.vae.decode(latent)[0]
        return latent, self._images(torch.cat(pixels))

    def _latent(self, block: Block) -> torch.Tensor:
        image = self.wan.start_image
        latent = (
            block.latent if block.index or image is None else torch.cat([image.to(block.latent), block.latent], dim=2)
        )
        return self.wan.patcher.model.process_latent_out(latent)

    def _images(self, pixels: torch.Tensor) -> torch.Tensor:
        return self.scoring_vae.process_output(pixels.to(torch.float32, copy=True))

    def _decode(self, tip: Block, progress: Progress) -> list[Frame]:
        """Go on from the nearest earlier block whose decoder state is still there."""
        todo, state = [tip], None
        while (parent := todo[-1].parent) is not None and (state := CACHE.get(parent, "decoder")) is None:
            todo.append(parent)
        load_whole([self.scoring_vae.patcher], self._working_bytes)
        for block, step in with_progress(todo[::-1], progress):
            parts = []
            for latent, _ in with_progress(self._latent(block).split(1, dim=2), step):
                part, state = streaming.decode_next(self.scoring_vae, latent, state)
                parts.append(offloaded(part))
            pixels = torch.cat(parts)
            first = self.layout.video_frames(self.layout.end(block.index)) if block.index else 0
            # The tiny decoder does not clamp, and its range must not be guessed anew for each block.
            frames = CACHE.get(block, "frames") or working_frames(self._images(pixels).clamp(0, 1), first)
            CACHE.put(block, "frames", frames)
            if self.scoring_vae is self.vae:
                CACHE.put(block, "pixels", pixels)
        CACHE.put_decoder_state(tip, state)
        return frames
