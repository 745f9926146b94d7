"""Stand-ins with which a search runs in no time, so that a mistake in a late step is found before any work."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ..reward.score import Score
from ..util.progress import Progress
from .beam import Beam, Path, WindowScore
from .generator import Block, Layout
from .scoring import WindowScorer


@dataclass(frozen=True)
class _IdleGenerator:
    layout: Layout

    def grow(self, parent: Block | None, seed: int, progress: Progress) -> None:
        """It makes nothing."""

    def retain(self, tips: Iterable[Block]) -> None:
        """It holds nothing."""


class IdleScorer(WindowScorer):
    def scored(self, generator: Any, path: Path, progress: Progress) -> tuple[Path, bytes]:
        window = WindowScore(path.blocks, 1.0, 1.0, None, Score(1.0, "ok", ""), judged=True)
        return replace(path, windows=(window,)), b""


def idle(beam: Beam) -> Beam:
    return replace(beam, generator=_IdleGenerator(beam.generator.layout))
