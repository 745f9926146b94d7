"""From the findings in a clip's windows to its Score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..geometry.moves import CameraMove
from ..geometry.survey import outwardness
from ..video.sources import DEFAULT_FPS
from . import rules
from .breaks import joined
from .consistency import falling
from .evidence import BEST_SHARE, outward_weight, weighted_quantile
from .judging import Findings
from .liveliness import Liveliness
from .reasons import reason
from .reprojection import Reprojection
from .score import CONSISTENT, LEAST_REWARD, Break, Moment, Score
from .status import Status

STATIC_MOTION = 2.0
"""Pixels of motion below which the camera stands still."""

_FLOOR = 1e-3  # Keeps one hopeless window from hiding the differences between the others.
_LEAST_SHOWN = 0.5  # Blank ends cost nothing, until they leave less than this share of the clip.


def lower_is_better(value: float, half: float) -> float:
    """A distance as a reward: 1 at 0, and 0.5 at `half`. The order is kept."""
    return max(half / (half + value), LEAST_REWARD)


@dataclass(frozen=True)
class WindowResult:
    """The survey's findings, beside the back end's own figures."""

    findings: Findings
    soundness: float
    """What ranks: the consistency, or the same with the back end's own error in place of the survey's."""
    error_sum: float
    valid_pairs: int
    pairs: int
    timeline: tuple[Moment, ...]

    @classmethod
    def of(cls, findings: Findings, reprojection: Reprojection, tolerance: float | None) -> "WindowResult":
        """`tolerance` is that of the back end, if its points are to rank."""
        window, valid, distance = reprojection.geometry.window, reprojection.valid, reprojection.distance
        soundness = findings.consistency
        if tolerance is not None:
            errors = np.sqrt((np.where(valid, distance, 0) ** 2).sum(axis=0) / valid.sum(axis=0).clip(1))
            weights = valid.sum(axis=0) * outward_weight(outwardness(reprojection.tracks.points.pixels, window.size))
            rigidity = falling(weighted_quantile(errors, weights, BEST_SHARE), tolerance) if valid.any() else 0.0
            soundness = rigidity * findings.wholeness
        timeline = tuple(
            Moment(frame.index, frame.time, float(errors[usable].mean()) if usable.any() else None, lost, fault)
            for frame, errors, usable, lost, fault in zip(
                window.key_frames, distance, valid, (0.0, *findings.losses), (0.0, *findings.faults), strict=True
            )
        )
        pairs = valid.shape[1] * (len(valid) - 1)
        return cls(findings, soundness, float(distance[valid].sum()), int(valid.sum()), pairs, timeline)


def summarise(
    windows: Sequence[WindowResult],
    model: str,
    ranking: rules.Ranking = "careful",
    want: CameraMove | None = None,
    first_frame: int = 0,
) -> Score:
    """`first_frame` is that of the first window, blank ones included."""
    found = [window.findings for window in windows]
    frames = [each.frames for each in found]
    span = found[0].first_frame, found[-1].last_frame
    shown = min((span[1] + 1 - span[0]) / (found[-1].end - first_frame) / _LEAST_SHOWN, 1.0)
    blank_ends = _blank_ends(windows, first_frame) if shown < 1 else []
    breaks = joined([*blank_ends, *(one for each in found for one in each.breaks)])
    noise = sum(one.end_frame - one.start_frame for one in breaks if one.kind == "noise") / max(span[1] - span[0], 1)
    # A fault in any window is known of the whole clip. That it has none takes half of the clip.
    judged = [each.frames * each.known for each in found]
    faulty = any(each.known and each.consistency < CONSISTENT for each in found)
    known = faulty or noise > 0 or sum(judged) >= sum(frames) / 2

    def overall(values: Iterable[float]) -> float:
        """A geometric mean, so that a long clean stretch does not pay for a bad one."""
        logs = np.log(np.array(list(values)) + _FLOOR)
        level = float(np.exp(np.average(logs, weights=judged if known and any(judged) else frames))) - _FLOOR
        return min(max(level, 0.0), 1.0) * rules.continuity(breaks) * (1 - noise)

    consistency = overall(each.consistency for each in found) if known else None
    liveliness = Liveliness.mean([each.liveliness for each in found], frames)
    soundness = overall(window.soundness for window in windows) * rules.flash_cost(breaks) * shown
    verdict = rules.verdict_of(consistency, breaks)
    soundness = rules.within_verdict(soundness, verdict, consistency, liveliness.life(want))
    reward = rules.careful_reward(soundness, known, liveliness, want)

    valid_pairs = sum(window.valid_pairs for window in windows)
    error = sum(window.error_sum for window in windows) / valid_pairs if valid_pairs else None
    standing = liveliness.travel < STATIC_MOTION and "locked" in liveliness.moves
    status: Status = "static" if liveliness.still or standing else "ok"
    blank = all(each.obstacle == "blank" for each in found)
    if blank if ranking == "careful" else error is None:
        status, reward = "unscorable", 0.0
    elif ranking == "paper" and error is not None:
        reward = lower_is_better(error, 4.0)

    timeline: list[Moment] = []
    for window in windows:
        timeline += [moment for moment in window.timeline if not timeline or moment.frame > timeline[-1].frame]
    area = float(np.average([each.area for each in found], weights=frames))
    score = Score(
        reward=reward,
        status=status,
        model=model,
        error_px=error,
        motion=liveliness.travel,
        coverage=valid_pairs / max(sum(window.pairs for window in windows), 1),
        timeline=tuple(timeline),
        breaks=breaks,
        measures={
            "soundness": soundness,
            "life": liveliness.life(want),
            "parallax": liveliness.parallax,
            "support": liveliness.support,
            "judged": area,
        },
        verdict=verdict,
        consistency=consistency,
        moves=() if blank else liveliness.moves,
        subject_motion=liveliness.subject_motion,
        still=liveliness.still and not blank,
        span=span,
        frames=found[-1].end,
        missed_move=want if want and not rules.makes(want, liveliness) else None,
    )
    obstacle = (
        "blank" if blank else next((each.obstacle for each in found if each.obstacle not in (None, "blank")), None)
    )
    return replace(score, reason=reason(score, obstacle, found[0].shortened or found[-1].shortened))


def _blank_ends(windows: Sequence[WindowResult], first_frame: int) -> list[Break]:
    """The longer of a clip's two blank ends, as a fade."""
    first, last = windows[0].timeline[0], windows[-1].timeline[-1]
    period = (last.time - first.time) / (last.frame - first.frame) if last.frame > first.frame else 1 / DEFAULT_FPS
    head, tail = windows[0].findings, windows[-1].findings
    start, end = max(
        (first_frame, head.first_frame), (tail.last_frame, tail.end - 1), key=lambda ends: ends[1] - ends[0]
    )
    return [Break("fade", start, end, start * period, end * period)]
