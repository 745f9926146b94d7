"""Score a draft's predicted clip as a whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...reward.protocol import Inspection, RewardModel
from ...reward.score import Score
from ...util.progress import Progress, sub_progress
from ...video.clip import Clip
from ...video.sources import DEFAULT_FPS, ImageArray
from ..beam import Path
from ..generator import DraftGenerator
from ..scoring import is_judged, with_whole_score

_MOTION_SETTLED = 0.3  # An earlier prediction is an average over many motions, which can look like none.

Previewer = Callable[[Path, Clip, Inspection, Progress], object]
"""Sees each scored path while its frames exist, and gives its preview."""


@dataclass(frozen=True)
class DraftScorer:
    model: RewardModel
    fps: float = DEFAULT_FPS
    previewer: Previewer = lambda path, clip, found, progress: None
    scores_whole = True

    def scored(self, generator: DraftGenerator, path: Path, progress: Progress) -> tuple[Path, object]:
        assert path.tip is not None
        images = generator.images(path.tip, sub_progress(progress, 0, 0.3))
        clip = Clip.from_array(images, self.fps, f"seed {path.seeds[0]}")
        found = self.model.inspect_or_report(clip, sub_progress(progress, 0.3, 0.8))
        layout = generator.layout
        done = layout.position(path.blocks) / layout.position(layout.blocks)
        path = with_whole_score(path, found.score, is_judged(found.score) and not _is_too_early(found.score, done))
        return path, self.previewer(path, clip, found, sub_progress(progress, 0.8, 1))


def _is_too_early(score: Score, done: float) -> bool:
    """Noise and stillness are faults of a take, but a draft can outgrow them. `done` is its share of the steps."""
    has_noise = any(found.kind == "noise" for found in score.breaks)
    return (has_noise and done < 1) or (score.still and done < _MOTION_SETTLED)


class BestTake:
    """A `Previewer` that holds on to the best finished take's frames, so that they are decoded only once."""

    def __init__(self, blocks: int) -> None:
        self._blocks = blocks
        self.path: Path | None = None
        self.images: Any = None

    def __call__(self, path: Path, clip: Clip, found: Inspection, progress: Progress) -> None:
        is_take = path.blocks == self._blocks and found.score.status != "unreadable"
        if is_take and (self.path is None or path.reward > self.path.reward):
            assert isinstance(clip.source, ImageArray)
            self.path, self.images = path, clip.source.images
