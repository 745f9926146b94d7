"""What each step trains on. It depends on the seed and the step alone, so any process can take up any step."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import lru_cache

import torch

from ..preference.pairs import Pair, Pairs
from ..util.errors import VigorError
from ..util.seeds import derived_seed
from ..util.tensor_files import open_tensors
from .model_files import FAMILY
from .settings import TrainingSettings

TOKENS_AT_ONCE = 8192
"""Small clips go through the model together, up to this many tokens. A clip of 832x480 and 81 frames has 32,760."""
_CHECK_DRAWS = 32


@dataclass(frozen=True)
class Draw:
    pair: Pair
    seed: int
    level: float
    """From 0 to 1. Shifted, it is the timestep."""


@dataclass(frozen=True, eq=False)
class Batch:
    """B pairs. Each has one sample of noise and one timestep for both of its clips."""

    winner: torch.Tensor
    loser: torch.Tensor
    noise: torch.Tensor
    time: torch.Tensor
    context: torch.Tensor

    @property
    def tokens(self) -> int:
        return self.noise[:, 0].numel() // 4


def training_draws(pairs: Pairs, settings: TrainingSettings, step: int) -> list[Draw]:
    """`step` counts from 0. Each epoch takes every pair once."""
    draws = []
    for index in range(step * settings.batch, (step + 1) * settings.batch):
        epoch, place = divmod(index, len(pairs.training))
        seed = derived_seed(settings.seed, "draw", index)
        pair = pairs.training[_order(len(pairs.training), derived_seed(settings.seed, "epoch", epoch))[place]]
        draws.append(Draw(pair, seed, random.Random(seed).random()))
    return draws


def held_out_draws(pairs: Pairs) -> list[Draw]:
    """The same at every check, with evenly spread timesteps. Every pair is among them."""
    count = max(min(_CHECK_DRAWS, 8 * len(pairs.held_out)), len(pairs.held_out))
    return [
        Draw(pairs.held_out[i % len(pairs.held_out)], derived_seed("check", i), (i + 0.5) / count) for i in range(count)
    ]


@lru_cache(maxsize=2)
def _order(count: int, seed: int) -> list[int]:
    return random.Random(seed).sample(range(count), count)


def check_pairs(pairs: Pairs, text_width: int) -> None:
    """Find now what would end the run hours from now. Only headers are read."""
    if not pairs.training:
        raise VigorError(pairs.summary())
    for pair in (*pairs.training, *pairs.held_out):
        for entry in pairs.entries(pair):
            if not entry.is_trainable:
                raise VigorError(
                    f"A latent or the conditioning of '{entry.video}' is missing or cut off. Run Generate Candidates "
                    "again to restore it, or build the pairs again and train under a new name."
                )
            with open_tensors(entry.latent_file) as latent, open_tensors(entry.conditioning_file) as conditioning:
                shape, width = latent.get_slice("latent").get_shape(), conditioning.get_slice("context").get_shape()[-1]
            if entry.origin.family != FAMILY or len(shape) != 5 or width != text_width:
                raise VigorError(
                    f"These pairs come from '{entry.origin.model}', with {entry.origin.family} latents and a text "
                    f"width of {width}. The model needs {FAMILY} and {text_width}. Generate a store with Wan 2.1."
                )


def batches(pairs: Pairs, draws: Iterable[Draw], shift: float, device: torch.device) -> Iterator[Batch]:
    waiting: dict[object, list[Batch]] = defaultdict(list)
    for draw in draws:
        one = _load(pairs, draw, shift)
        group = waiting[one.noise.shape, one.context.shape]
        group.append(one)
        if (len(group) + 1) * 2 * (one.tokens + one.context.shape[1]) > TOKENS_AT_ONCE:
            yield _joined(group, device)
            group.clear()
    yield from (_joined(group, device) for group in waiting.values() if group)


def _load(pairs: Pairs, draw: Draw, shift: float) -> Batch:
    winner, loser = pairs.entries(draw.pair)
    tensors = []
    for path, name in (
        (winner.latent_file, "latent"),
        (loser.latent_file, "latent"),
        (winner.conditioning_file, "context"),
    ):
        with open_tensors(path) as file:
            tensors.append(file.get_tensor(name).float())
        if not tensors[-1].sum().isfinite():
            raise VigorError(f"'{path}' holds NaN. Remove that prompt's folder, and build the pairs again.")
    noise = torch.randn(tensors[0].shape, generator=torch.Generator().manual_seed(draw.seed))
    time = shift * draw.level / (1 + (shift - 1) * draw.level)
    return Batch(tensors[0], tensors[1], noise, torch.tensor([time]), tensors[2])


def _joined(group: list[Batch], device: torch.device) -> Batch:
    return Batch(*(torch.cat([getattr(one, part.name) for one in group]).to(device) for part in fields(Batch)))
