"""The state of a search. Everything here is immutable, so any step can be run again or forked."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..reward.liveliness import Liveliness
from ..reward.protocol import WindowMotion
from ..reward.rules import careful_reward
from ..reward.score import Score
from ..util.seeds import derived_seed
from .generator import Block, Generator

LEAST_CONSISTENCY = 0.01
"""What an unscorable window adds. It loses to any other, and the search goes on."""


@dataclass(frozen=True)
class WindowScore:
    """What one scoring added to a path."""

    blocks: int
    """The path's length when it was scored."""
    share: float
    """Of the whole clip: the part that this window is the first to cover."""
    consistency: float
    motion: WindowMotion | None
    """None where the reward already weighs motion itself."""
    score: Score
    judged: bool
    """Whether its reward tells it from other paths by more than noise."""


@dataclass(frozen=True, eq=False)
class Path:
    seeds: tuple[int, ...]
    """A seed for each block of the clip: those that it used, then those that its first child will."""
    tip: Block | None = None
    windows: tuple[WindowScore, ...] = ()

    @property
    def blocks(self) -> int:
        return 0 if self.tip is None else self.tip.index + 1

    @property
    def scored_blocks(self) -> int:
        return self.windows[-1].blocks if self.windows else 0

    @property
    def judged(self) -> bool:
        return any(window.judged for window in self.windows)

    @property
    def liveliness(self) -> Liveliness | None:
        """That of a whole clip that went on as the path has so far."""
        windows = [(window.motion.liveliness, window.share) for window in self.windows if window.motion]
        return Liveliness.mean(*zip(*windows, strict=True)) if windows else None

    @cached_property
    def reward(self) -> float:
        """The cumulative reward, by which paths are both pruned and finally picked. 0 before any scoring."""
        return self._reward_of(self.windows) if self.windows else 0.0

    @property
    def newest_reward(self) -> float:
        """The same, as if every window were as consistent as the newest."""
        return self._reward_of(self.windows[-1:])

    def _reward_of(self, windows: tuple[WindowScore, ...]) -> float:
        shares = [window.share for window in windows]
        consistency = float(np.exp(np.average(np.log([window.consistency for window in windows]), weights=shares)))
        liveliness, motion = self.liveliness, self.windows[-1].motion
        if liveliness is None or motion is None:
            return consistency
        known = np.average([not window.motion or window.motion.known for window in windows], weights=shares) >= 0.5
        return careful_reward(consistency, bool(known), liveliness, motion.want)

    def id_at(self, blocks: int) -> str:
        """Names the path's first so many blocks."""
        return f"{derived_seed(*self.seeds[:blocks]):x}"

    def reseeded(self, start: int, stop: int, salt: str) -> "Path":
        """With a new seed for these blocks. It is a hash, since neighbouring seeds share noise."""
        seed = derived_seed(*self.seeds[: start + 1], salt)
        return replace(self, seeds=(*self.seeds[:start], *[seed] * (stop - start), *self.seeds[stop:]))


@dataclass(frozen=True)
class Candidate:
    """A path, as the tree shows it."""

    id: str
    parent: str | None
    blocks: int
    seeds: tuple[int, ...]
    """Of the whole clip that it leads to, if it does not branch again."""
    round: int
    """Candidates of one round compete with each other."""
    reward: float | None = None
    """None for the place that Rewind went back to."""
    judged: bool = True
    label: str = ""
    """The verdict on its newest window, where the reward model gives one."""
    preview: object = None
    """What its scorer made of it for the panel."""
    seconds: float = field(default=0.0, compare=False)
    """Spent on decoding and scoring it."""


@dataclass(frozen=True, eq=False)
class Beam:
    generator: Generator
    paths: tuple[Path, ...]
    """All of one length."""
    parents: tuple[Path, ...] = ()
    """What the paths branched from, until they are pruned."""
    tree: tuple[Candidate, ...] = ()
    """Every candidate that was scored on the way here."""
    model: str | None = None
    """The name of the reward model that scored last."""
    replay: bool = False
    """Whether the user gave every block's seed, which leaves nothing to search."""

    @property
    def blocks(self) -> int:
        return self.paths[0].blocks

    @property
    def remaining(self) -> int:
        return self.generator.layout.blocks - self.blocks
