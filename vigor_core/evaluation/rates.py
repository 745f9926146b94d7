"""Thirty frames are less time at a higher frame rate, and so easier. Clips are compared at their lowest rate."""

from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import islice

from ..util.errors import ClipError
from ..util.progress import Progress
from ..video.clip import Clip
from ..video.sources import Picture

_SAME_RATE = 1.05  # 24 and 25 are near enough.
_REPEATS_FROM, _RUNS, _LOWEST_RATE = 20.0, 16, 12.0


def common_rate(clips: Iterable[Clip]) -> float | None:
    """None if every clip shows a new picture in each frame at the same rate, so that none needs resampling."""
    rates = []
    for clip in clips:
        with suppress(ClipError), clip.reading():  # The measures will say why.
            rates.append((rate := clip.opened().frame_rate(), _rate_of_new_pictures(clip, rate)))
    if not rates:
        return None
    lowest = min(new for _, new in rates)
    return round(lowest, 2) if max(stated for stated, _ in rates) > _SAME_RATE * lowest else None


def _rate_of_new_pictures(clip: Clip, stated: float) -> float:
    """Lower than the stated rate if frames were repeated evenly to reach that."""
    if stated < _REPEATS_FROM:
        return stated
    with closing(frames := (frame.shown for frame in clip.frames())):
        runs = list(islice(frames, _RUNS))
    is_even = len(runs) == _RUNS and max(runs) - min(runs) <= 1 and sum(runs) >= 1.2 * _RUNS
    rate = round(stated * _RUNS / sum(runs)) if is_even else stated
    return rate if rate >= _LOWEST_RATE else stated


def pictures_at(clip: Clip, rate: float | None, progress: Progress) -> Iterator[Picture]:
    """The picture that is on screen in the middle of each frame of a video of that rate."""
    step = clip.opened().frame_rate() / rate if rate else 1.0
    taken = 0
    for index, picture in enumerate(clip.pictures(progress)):
        if step <= _SAME_RATE or index + 1 > (taken + 0.5) * step:
            taken += 1
            yield picture
