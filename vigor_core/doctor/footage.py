"""Which back end and tracker suit the user's own real footage?

Real footage is rigid, so an accusation is a false alarm. A copy with a planted warp should score clearly lower.
"""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from ..reward.pointwise import PointwiseReward
from ..reward.score import CONSISTENT
from ..reward.summary import WindowResult
from ..synthetic.faults import warped
from ..util.errors import ClipError
from ..util.progress import Progress, silent, with_progress
from ..util.words import counted
from ..video.clip import Clip

MOST_VIDEOS, FEWEST_VIDEOS = 16, 5
_FRAMES, _FEWEST_FRAMES = 49, 9
_WARP = 0.01  # Of the width.
_CLEARLY_LOWER = 0.8
LEGEND = (
    "A false alarm is a real video that is taken for bent. The planted warp is a bend that Doctor adds to a copy of "
    "each. classic is the built-in scoring."
)

Sample = list[np.ndarray]
"""The first frames of one video, at the working size."""


@dataclass(frozen=True)
class FootageResult:
    name: str
    videos: int
    false_alarms: int
    warps_found: int
    seconds: float
    """For one video."""

    def __str__(self) -> str:
        return (
            f"{self.name}: false alarms on {self.false_alarms} of {self.videos}, finds the planted warp in "
            f"{self.warps_found}. {self.seconds:.1f} s a video."
        )


def samples_of(clips: Sequence[Clip], progress: Progress = silent) -> tuple[list[Sample], list[str]]:
    """Of the first videos that can serve, and a note on each that cannot."""
    samples, notes = list[Sample](), []
    for place, (clip, _) in enumerate(with_progress(clips, progress)):
        if len(samples) == MOST_VIDEOS:
            notes.append(f"{MOST_VIDEOS} videos are enough, so the last {len(clips) - place} were not read.")
            break
        try:
            frames = [frame.rgb for frame in islice(clip.frames(), _FRAMES)]
        except ClipError as error:
            notes.append(str(error))
            continue
        if reason := _why_unfit(frames):
            notes.append(f"Left out '{clip.name}': {reason}.")
        else:
            samples.append(frames)
    return samples, notes


def _why_unfit(frames: list[np.ndarray]) -> str | None:
    if len(frames) < _FEWEST_FRAMES:
        return "too few of its frames differ"
    findings = _judged(PointwiseReward(), frames).findings
    if any(each.kind in ("cut", "fade") for each in findings.breaks):
        return "it has a cut or a fade near its start"
    return None if findings.known else "too little of its set can be followed"


def _judged(model: PointwiseReward, frames: Sequence[np.ndarray], progress: Progress = silent) -> WindowResult:
    """By the back end's own points. A Score's verdict would be the same for every back end."""
    window, _ = next(model.windows(Clip.from_array(frames)))
    return model.judge(model.measure(window, progress))[0]


def try_on_footage(
    name: str, model: PointwiseReward, samples: Sequence[Sample], progress: Progress = silent
) -> FootageResult:
    real, bent, seconds = [], [], []
    for sample, step in with_progress(samples, progress):
        start = time.perf_counter()
        real.append(_judged(model, sample, step).soundness)
        seconds.append(time.perf_counter() - start)
        bent.append(_judged(model, warped(sample, _WARP)).soundness)
    false_alarms = sum(each < CONSISTENT for each in real)
    found = sum(worse < _CLEARLY_LOWER * better for better, worse in zip(real, bent, strict=True))
    return FootageResult(name, len(samples), false_alarms, found, float(np.median(seconds)))


def recommendation(results: Sequence[FootageResult]) -> str:
    """The fastest of those within one video of the best. A false alarm counts as two missed warps."""
    if (videos := results[0].videos) < FEWEST_VIDEOS:
        return f"No recommendation from {counted(videos, 'video')}: give at least {FEWEST_VIDEOS} that can be judged."

    def merit(each: FootageResult) -> int:
        return each.warps_found - 2 * each.false_alarms

    close = [each for each in results if merit(each) >= max(map(merit, results)) - 1]
    advice = f"Recommended for this footage: {min(close, key=lambda each: each.seconds).name}."
    if len(results) == 1:
        advice += " It is the only one that ran: add VGGT, CoTracker3 or Depth Anything 3 to compare."
    return advice
