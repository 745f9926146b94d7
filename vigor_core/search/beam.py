"""The state of a search. Everything here is immutable, so any step can be run again or forked."""

from dataclasses import dataclass, replace

import numpy as np

from ..geometry.moves import CameraMove
from ..reward.liveliness import Liveliness
from ..reward.rules import careful_reward
from ..seeds import derived_seed
from .generator import Block, Generator

LEAST_SOUNDNESS = 0.01
"""What an unscorable window adds. It loses to any other, and the search goes on."""


@dataclass(frozen=True)
class Action:
    """What the careful rules found in a window, beside its soundness."""

    liveliness: Liveliness
    """Of a whole clip that went on at the window's speed."""
    known: bool
    want: CameraMove | None


@dataclass(frozen=True)
class Mark:
    """What one scoring added to a path."""

    blocks: int
    """The path's length when it was scored."""
    share: float
    """Of the whole clip: the part that this mark is the first to cover."""
    soundness: float
    action: Action | None
    """None where the reward already weighs motion itself."""


@dataclass(frozen=True, eq=False)
class Path:
    plan: tuple[int, ...]
    """A seed for each block of the clip: those that it used, then those that its first child will."""
    tip: Block | None = None
    marks: tuple[Mark, ...] = ()

    @property
    def blocks(self) -> int:
        return 0 if self.tip is None else self.tip.index + 1

    @property
    def scored_blocks(self) -> int:
        return self.marks[-1].blocks if self.marks else 0

    @property
    def liveliness(self) -> Liveliness | None:
        """That of a whole clip that went on as the path has so far."""
        marks = [(mark.action.liveliness, mark.share) for mark in self.marks if mark.action]
        return Liveliness.mean(*zip(*marks, strict=True)) if marks else None

    @property
    def reward(self) -> float:
        """The cumulative reward, by which paths are both pruned and finally picked. 0 before any scoring."""
        return self._reward_of(self.marks) if self.marks else 0.0

    @property
    def newest_reward(self) -> float:
        """The same, as if every window were as sound as the newest."""
        return self._reward_of(self.marks[-1:])

    def _reward_of(self, marks: tuple[Mark, ...]) -> float:
        shares = [mark.share for mark in marks]
        soundness = float(np.exp(np.average(np.log([mark.soundness for mark in marks]), weights=shares)))
        liveliness, action = self.liveliness, self.marks[-1].action
        if liveliness is None or action is None:
            return soundness
        known = np.average([not mark.action or mark.action.known for mark in marks], weights=shares) >= 0.5
        return careful_reward(soundness, bool(known), liveliness, action.want)

    def id_at(self, blocks: int) -> str:
        """Names the path's first so many blocks."""
        return f"{derived_seed(*self.plan[:blocks]):x}"

    def reseeded(self, start: int, stop: int, salt: str) -> "Path":
        """With a new seed for these blocks. It is a hash, since neighbouring seeds share noise."""
        seed = derived_seed(*self.plan[: start + 1], salt)
        return replace(self, plan=(*self.plan[:start], *[seed] * (stop - start), *self.plan[stop:]))


@dataclass(frozen=True)
class Candidate:
    """A scored path, as the tree shows it."""

    id: str
    parent: str | None
    blocks: int
    seed: int
    reward: float
    label: str
    """The verdict on its newest window, where the reward model gives one."""
    thumbnail: bytes
    """A JPEG of its last frame."""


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

    @property
    def blocks(self) -> int:
        return self.paths[0].blocks

    @property
    def remaining(self) -> int:
        return self.generator.layout.blocks - self.blocks
