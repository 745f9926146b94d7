"""Score a draft's predicted clip as a whole."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ...reward.protocol import Inspection, RewardModel
from ...reward.score import Score
from ...util.progress import Progress, sub_progress
from ...video.clip import Clip
from ...video.sources import DEFAULT_FPS
from ..beam import Path
from ..generator import DraftGenerator
from ..scoring import is_judged, with_whole_score

_MOTION_SETTLED = 0.3  # An earlier prediction is an average over many motions, which can look like none.

Previewer = Callable[[Path, Clip, Inspection, Progress], object]
"""Sees each scored path while its frames exist, and gives its preview."""


@dataclass(frozen=True, eq=False)
class Take:
    path: Path
    images: Any


@dataclass(eq=False)
class DraftScorer:
    """It serves one search, and holds the best finished take, so that this is decoded only once."""

    model: RewardModel
    fps: float = DEFAULT_FPS
    previewer: Previewer = lambda path, clip, found, progress: None
    best: Take | None = None
    last_finished: Path | None = None
    """Even if its decoding or scoring was cut short."""
    scores_whole = True

    def scored(self, generator: DraftGenerator, path: Path, progress: Progress) -> tuple[Path, object]:
        assert path.tip is not None
        layout = generator.layout
        done = layout.position(path.blocks) / layout.position(layout.blocks)
        if done == 1:
            self.last_finished = path
        images = generator.images(path.tip, sub_progress(progress, 0, 0.3))
        clip = Clip.from_array(images, self.fps, f"seed {path.seeds[0]}")
        found = self.model.inspect_or_report(clip, sub_progress(progress, 0.3, 0.8))
        path = with_whole_score(path, found.score, is_judged(found.score) and not _is_too_early(found.score, done))
        is_take = done == 1 and found.score.status != "unreadable"
        if is_take and (self.best is None or path.reward > self.best.path.reward):
            self.best = Take(path, images)
        return path, self.previewer(path, clip, found, sub_progress(progress, 0.8, 1))


def _is_too_early(score: Score, done: float) -> bool:
    """Noise and stillness are faults of a take, but a draft can outgrow them. `done` is its share of the steps."""
    has_noise = any(found.kind == "noise" for found in score.breaks)
    return (has_noise and done < 1) or (score.still and done < _MOTION_SETTLED)
