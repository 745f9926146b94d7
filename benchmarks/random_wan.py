"""Wan of each family with random weights, and random pairs for it. At full size, or tiny."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import torch

from vigor_core.training.conditions import Condition
from vigor_core.training.families import TEXT_TO_VIDEO, WAN_21_IMAGE, WAN_22_5B, WAN_22_IMAGE, Family
from vigor_core.training.memory import StepSize
from vigor_core.training.model_files import WanFiles
from vigor_core.training.samples import Batch, tokens_of
from vigor_core.training.wan import build_wan, place_weights

HEADS_LAYERS_FFN = {"1.3B": (12, 30, 8960), "5B": (24, 30, 14336), "14B": (40, 40, 13824), "tiny": (1, 2, 384)}


@dataclass(frozen=True)
class Case:
    size: str
    family: Family
    video: tuple[int, int, int]
    """Width, height and frames."""
    fp8: bool = False
    from_image: bool = False
    layers: int | None = None

    @property
    def tiny(self):
        return replace(self, size="tiny", video=(64, 64, 5))

    @property
    def latent_shape(self):
        (width, height, frames), is_5b = self.video, self.family == WAN_22_5B
        scale = 16 if is_5b else 8
        return 1, 48 if is_5b else 16, (frames + 3) // 4, height // scale, width // scale

    @property
    def source(self):
        (heads, layers, ffn), channels = HEADS_LAYERS_FFN[self.size], self.latent_shape[1]
        config = {"num_attention_heads": heads, "attention_head_dim": 128, "num_layers": self.layers or layers}
        config |= {"ffn_dim": ffn, "text_dim": 4096, "out_channels": channels}
        config["in_channels"] = channels + 20 * self.family.starts_from_channels
        if self.family.reads_clip_vision:
            config |= {"image_dim": 1280, "added_kv_proj_dim": 128 * heads}
        return WanFiles(self.size, (), config, None, self.family)

    def step(self, settings, dtype):
        return StepSize(
            self.source, replace(settings, fp8_storage=self.fp8), dtype, tokens_of(self.latent_shape), self.from_image
        )

    def model(self, dtype, device, plan):
        model = build_wan(self.source.config, dtype)
        weights = RandomWeights(model.state_dict(), device)
        return place_weights(model, weights, {}, device, plan)

    def batch(self, device):
        shape = self.latent_shape
        stored = {"context": torch.randn(1, 512, 4096), "clip_vision": torch.randn(1, 257, 1280)}
        mask = (torch.arange(shape[2]) > 0).float().view(1, 1, -1, 1, 1).expand(1, 1, *shape[2:])
        stored |= {"concat_latent_image": torch.randn(shape), "concat_mask": mask}
        condition = Condition.of(self.family, stored, shape[2], self.from_image)
        return Batch.joined([Batch(*torch.randn(3, *shape), torch.tensor([0.9]), condition)], device)


class RandomWeights(Mapping):
    """Each is made when it is asked for, on the device, as a file's would be read."""

    def __init__(self, empty, device):
        self._empty, self._device = empty, device

    def __getitem__(self, name):
        shape = self._empty[name].shape
        if len(shape) == 1:
            return torch.full(shape, float(name.endswith("weight")), device=self._device)
        return torch.randn(shape, device=self._device) * shape[1:].numel() ** -0.5

    def __iter__(self):
        return iter(self._empty)

    def __len__(self):
        return len(self._empty)


CASES = {
    "wan21_1.3b": Case("1.3B", TEXT_TO_VIDEO, (832, 480, 81)),
    "wan22_5b_text": Case("5B", WAN_22_5B, (1280, 704, 81)),
    "wan22_5b_image": Case("5B", WAN_22_5B, (1280, 704, 81), from_image=True),
    "wan22_14b_text_fp8": Case("14B", TEXT_TO_VIDEO, (832, 480, 49), fp8=True),
    "wan22_14b_image_fp8": Case("14B", WAN_22_IMAGE, (832, 480, 49), fp8=True),
    "wan21_14b_image_fp8": Case("14B", WAN_21_IMAGE, (832, 480, 49), fp8=True),
}
