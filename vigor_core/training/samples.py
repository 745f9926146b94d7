"""What each step trains on. It depends on the seed and the step alone, so any process can take up any step."""

import math
import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch

from ..preference.pairs import Pair, Pairs
from ..store.entries import Origin
from ..util.errors import VigorError
from ..util.seeds import derived_seed
from ..util.tensor_files import read_header, read_tensors
from .conditions import Condition
from .families import TEXT_TO_VIDEO, Family
from .model_files import WanFiles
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
    condition: Condition

    @property
    def tokens(self) -> int:
        return tokens_of(self.noise.shape)

    @property
    def frame_times(self) -> torch.Tensor:
        return self.condition.frame_times(self.time)

    @classmethod
    def joined(cls, group: Sequence["Batch"], device: torch.device | None = None) -> "Batch":
        def join(parts: Sequence[object], name: str) -> torch.Tensor:
            return torch.cat([getattr(part, name) for part in parts]).to(device)

        conditions = [one.condition for one in group]
        condition = Condition(**{name: join(conditions, name) for name in conditions[0].tensors})
        return cls(join(group, "winner"), join(group, "loser"), join(group, "noise"), join(group, "time"), condition)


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


def check_pairs(pairs: Pairs, source: WanFiles) -> int:
    """Find now what would end the run hours from now. Only headers are read. Returns the largest clip's tokens."""
    if not pairs.training:
        raise VigorError(pairs.summary())
    family, text_width, tokens = source.family, source.config["text_dim"], 0
    for pair in (*pairs.training, *pairs.held_out):
        for entry in pairs.entries(pair):
            if not entry.is_trainable:
                raise VigorError(
                    f"A latent or the conditioning of '{entry.video}' is missing or cut off. Run Generate Candidates "
                    "again to restore it, or build the pairs again and train under a new name."
                )
            shape, stored = read_header(entry.latent_file).shapes["latent"], read_header(entry.conditioning_file).shapes
            if entry.origin.family != family.latents or len(shape) != 5 or stored["context"][-1] != text_width:
                raise VigorError(
                    f"These pairs come from '{entry.origin.model}', and '{source.name}' cannot read that model's "
                    "latents or prompts. Choose the model that made them, or generate a store with this one."
                )
            if lacking := family.lacks(stored, shape):
                raise VigorError(
                    f"'{source.name}' is {family.name}, but a video of '{pairs.store.prompt(pair.prompt).title[:60]}' "
                    f"was made without {lacking}. Generate a store with this model, from prompts with start images."
                )
            _check_expert(entry.origin, source)
            tokens = max(tokens, tokens_of(shape))
    return tokens


def _check_expert(origin: Origin, source: WanFiles) -> None:
    second = origin.details.get("low_noise_model", origin.model)
    played = {origin.model: "high", second: "low"}.get(source.name) if second != origin.model else None
    if played and played != source.expert:
        raise VigorError(f"'{source.name}' made these videos as the {played}-noise expert. Set expert to {played}.")


def tokens_of(shape: Sequence[int]) -> int:
    count, _, frames, height, width = shape
    return count * frames * math.ceil(height / 2) * math.ceil(width / 2)


def tokens_together(tokens: int, pairs: int) -> int:
    """The most that one side of a batch can have, if no clip has more than `tokens`."""
    return max(tokens, min(tokens * max(pairs, _CHECK_DRAWS), TOKENS_AT_ONCE))


@dataclass(frozen=True)
class Samples:
    """The stored pairs, as one model takes them."""

    pairs: Pairs
    family: Family = TEXT_TO_VIDEO
    noise_range: tuple[float, float] = (0.0, 1.0)

    def batches(self, draws: Iterable[Draw], shift: float, device: torch.device) -> Iterator[Batch]:
        waiting: dict[object, list[Batch]] = defaultdict(list)
        for draw in draws:
            one = self._load(draw, shift)
            shapes = tuple((name, tensor.shape) for name, tensor in one.condition.tensors.items())
            group = waiting[one.noise.shape, shapes]
            group.append(one)
            if (len(group) + 1) * 2 * (one.tokens + one.condition.context.shape[1]) > TOKENS_AT_ONCE:
                yield Batch.joined(group, device)
                group.clear()
        yield from (Batch.joined(group, device) for group in waiting.values() if group)

    def time(self, level: float, shift: float) -> float:
        """Shifted, and within the model's range of noise. There, times are as likely as without a range."""
        least, most = (_shifted(end, 1 / shift) for end in self.noise_range)
        return _shifted(least + level * (most - least), shift)

    def _load(self, draw: Draw, shift: float) -> Batch:
        winner, loser = self.pairs.entries(draw.pair)
        better, worse = (_read_finite(entry.latent_file)["latent"] for entry in (winner, loser))
        has_start_image = self.pairs.store.prompt(draw.pair.prompt).image is not None
        condition = Condition.of(self.family, _read_finite(winner.conditioning_file), better.shape[2], has_start_image)
        noise = torch.randn(better.shape, generator=torch.Generator().manual_seed(draw.seed))
        return Batch(better, worse, noise, torch.tensor([self.time(draw.level, shift)]), condition)


def _shifted(level: float, shift: float) -> float:
    return shift * level / (1 + (shift - 1) * level)


def _read_finite(path: Path) -> dict[str, torch.Tensor]:
    tensors = {name: tensor.float() for name, tensor in read_tensors(path)[0].items()}
    if not all(tensor.sum().isfinite() for tensor in tensors.values()):
        raise VigorError(f"'{path}' holds NaN. Remove that prompt's folder, and build the pairs again.")
    return tensors
