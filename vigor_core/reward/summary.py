"""From the verdicts on a clip's windows to its Score."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from .rules import Ranking, Verdict
from .score import LEAST_REWARD, Break, Moment, Score, Status

STATIC_MOTION = 2.0
"""Pixels of motion below which a clip is `static`."""

_WINDOW_FLOOR = 0.01  # Keeps one hopeless window from hiding the differences between the others.


def lower_is_better(value: float, half: float) -> float:
    """A distance as a reward: 1 at 0, and 0.5 at `half`. The order is kept."""
    return max(half / (half + value), LEAST_REWARD)


def summarise(verdicts: Sequence[Verdict], model: str, ranking: Ranking = "careful") -> Score:
    def mean(values: Iterable[float]) -> float:
        return float(np.average(list(values), weights=[verdict.frames for verdict in verdicts]))

    valid_pairs = sum(verdict.valid_pairs for verdict in verdicts)
    error = sum(verdict.error_sum for verdict in verdicts) / valid_pairs if valid_pairs else None
    motion = mean(verdict.motion for verdict in verdicts)
    status: Status = "static" if motion < STATIC_MOTION else "ok"
    if error is None or (ranking == "careful" and mean(verdict.scorable for verdict in verdicts) < 0.5):
        status, reward = "unscorable", 0.0
    elif ranking == "paper":
        reward = lower_is_better(error, 4.0)
    else:
        # A geometric mean, so that a long clean stretch does not pay for a cut.
        reward = float(np.exp(mean(np.log(verdict.reward + _WINDOW_FLOOR) for verdict in verdicts))) - _WINDOW_FLOOR
        reward = LEAST_REWARD + (1 - LEAST_REWARD) * min(max(reward, 0.0), 1.0)

    timeline: list[Moment] = []
    for verdict in verdicts:
        timeline += [moment for moment in verdict.timeline if not timeline or moment.frame > timeline[-1].frame]
    return Score(
        reward=reward,
        status=status,
        model=model,
        error_px=error,
        motion=motion,
        coverage=valid_pairs / max(sum(verdict.pairs for verdict in verdicts), 1),
        timeline=tuple(timeline),
        breaks=_joined(found for verdict in verdicts for found in verdict.breaks),
        measures={
            name: mean(getattr(verdict, name) for verdict in verdicts) for name in ("rigidity", "survival", "view")
        },
    )


def _joined(breaks: Iterable[Break]) -> tuple[Break, ...]:
    """Breaks of one kind that touch become one."""
    joined: list[Break] = []
    for found in sorted(breaks, key=lambda found: (found.kind, found.start_frame)):
        if not joined or joined[-1].kind != found.kind or joined[-1].end_frame < found.start_frame:
            joined.append(found)
            continue
        a, b = joined[-1].box, found.box
        box = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
        last = max(joined[-1], found, key=lambda found: found.end_frame)
        joined[-1] = replace(joined[-1], end_frame=last.end_frame, end=last.end, box=box)
    return tuple(sorted(joined, key=lambda found: found.start_frame))


def longest_sound_stretch(score: Score, frames: int) -> range:
    """The longest run of a clip's frames between its breaks. It is empty if no two frames in a row are sound."""
    best, start = range(0), 0
    for end, resume in [*((found.start_frame, found.end_frame) for found in score.breaks), (frames - 1, frames)]:
        best = max(best, range(start, end + 1), key=len)
        start = max(start, resume)
    return best if len(best) > 1 and score.status != "unscorable" else range(0)
