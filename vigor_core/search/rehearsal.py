"""Stand-ins with which a search runs in no time, so that a mistake in a late step is found before any work."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from ..reward.score import Score
from ..util.progress import Progress
from .beam import Beam, Path
from .generator import Block, Layout
from .scoring import WindowScorer, with_whole_score


@dataclass(frozen=True)
class _IdleGenerator:
    layout: Layout

    def grow(self, parent: Block | None, seed: int, progress: Progress) -> None:
        """It makes nothing."""

    def retain(self, tips: Iterable[Block]) -> None:
        """It holds nothing."""


class IdleScorer(WindowScorer):
    def scored(self, generator: Any, path: Path, progress: Progress) -> tuple[Path, bytes]:
        """No path is good enough, so every round has all its candidates."""
        return with_whole_score(path, Score(0.0, "ok", ""), judged=True), b""


def idle(beam: Beam) -> Beam:
    return replace(beam, generator=_IdleGenerator(beam.generator.layout))
