"""Everything that is found in one window. It rests on the survey, whichever back end ranks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from ..geometry.survey import Survey
from ..video.clip import Frame
from ..video.cuts import find_discontinuities, held_frames, stops_dead
from ..video.sources import DEFAULT_FPS
from ..video.windows import Window
from .consistency import BENDING, Consistency, measure_consistency
from .evidence import Evidence
from .liveliness import Liveliness, measure_liveliness
from .score import BROKEN, CONSISTENT, Break, BreakKind

Obstacle = Literal["blank", "mask", "subject", "untrackable"]

# The shares from which a fault is named as a break, with its time and place.
_SLIDING, _CHANGING, _DISSOLVING = 0.18, 0.15, 0.25


@dataclass(frozen=True)
class Findings:
    """It holds no pixels, so a long clip's findings stay small."""

    first_frame: int
    last_frame: int
    shortened: bool
    """Whether blank or fading frames were left out before the first or after the last."""
    consistency: float
    """As measured, whether or not it is `known`."""
    wholeness: float
    known: bool
    obstacle: Obstacle | None
    """Why it is not."""
    area: float
    losses: tuple[float, ...]
    """In each interval, the share of its corners that the set loses."""
    liveliness: Liveliness
    breaks: tuple[Break, ...]

    @property
    def frames(self) -> int:
        return self.last_frame - self.first_frame + 1


def judge(window: Window, survey: Survey) -> tuple[Findings, Evidence]:
    frames, speed, starts = window.frames, window.steps.speed, window.keys[:-1]
    events = [_between(gap.kind, gap.before, gap.after) for gap in window.gaps]
    noise = np.zeros(len(speed), bool)
    for found in find_discontinuities(frames, window.steps):
        before, after = frames[found.steps.start], frames[found.steps.stop]
        speed[found.steps], noise[found.steps] = 0, found.kind == "noise"
        if found.kind == "noise" or not any(
            gap.kind == "fade" and gap.before.index == before.index for gap in window.gaps
        ):
            events.append(_between(found.kind, before, after))

    evidence = Evidence(survey, ~np.logical_or.reduceat(noise, starts))
    measured = measure_consistency(window, evidence, np.add.reduceat(speed, starts))
    dissolves = bool(measured.dissolving.sum() > _DISSOLVING)
    # Only an accusation needs the subject ruled out: nothing that moves by itself makes a set look rigid.
    known = dissolves or (measured.measurable and (measured.value >= CONSISTENT or not measured.may_be_a_subject))
    faults = list(_faults(window, evidence, measured, dissolves)) if known and measured.value < CONSISTENT else []
    if known and measured.value < BROKEN and not faults and not events:
        faults = [_between("bends", frames[0], frames[-1])]
    faults = [fault for fault in faults if not any(fault.overlaps(event) for event in events if event.kind != "flash")]

    held = held_frames(frames)
    freezes = [_freeze(frames[at], frames) for at in held if stops_dead(frames, speed, at)]
    first, last = frames[0].index, frames[-1].index + frames[-1].shown - 1
    frozen = sum(frames[at].shown - 1 for at in held) / (last - first + 1)
    liveliness = measure_liveliness(window, evidence, frozen)
    obstacle = _obstacle(window, survey, known, measured.may_be_a_subject)
    # A subject's motion, or the fault's, would be taken for the camera's.
    if obstacle in ("subject", "mask") or (known and measured.value < BROKEN and not events):
        liveliness = replace(liveliness, move_sizes=(0.0,) * len(liveliness.move_sizes))
    findings = Findings(
        first_frame=first,
        last_frame=last,
        shortened=window.shortened,
        consistency=measured.value,
        wholeness=measured.wholeness,
        known=known,
        obstacle=obstacle,
        area=measured.area,
        losses=tuple(evidence.background_loss.tolist()),
        liveliness=liveliness,
        breaks=(*events, *faults, *freezes),
    )
    return findings, evidence


def _obstacle(window: Window, survey: Survey, known: bool, may_be_a_subject: bool) -> Obstacle | None:
    if len(survey.masked) < 4 or all(frame.mask is not None and frame.mask.all() for frame in window.key_frames):
        return "blank"
    if known:
        return None
    return "mask" if survey.masked.mean() > 0.5 else "subject" if may_be_a_subject else "untrackable"


def _between(kind: BreakKind, before: Frame, after: Frame) -> Break:
    """From the last showing of one frame to the first of another."""
    start_frame = before.index + (before.shown - 1) * (after is not before)
    start = before.time + (after.time - before.time) * (start_frame - before.index) / max(after.index - before.index, 1)
    return Break(kind, start_frame, after.index, start, after.time)


def _freeze(frame: Frame, frames: Sequence[Frame]) -> Break:
    span = frames[-1].index - frames[0].index
    period = (frames[-1].time - frames[0].time) / span if span else 1 / DEFAULT_FPS
    return Break(
        "freezes", frame.index, frame.index + frame.shown - 1, frame.time, frame.time + (frame.shown - 1) * period
    )


def _faults(window: Window, evidence: Evidence, measured: Consistency, dissolves: bool) -> Iterator[Break]:
    """The intervals in which the set breaks, each with a box around the corners that show it."""
    sliding = evidence.border & (evidence.sliding > 0) & (evidence.slip > BENDING)
    for interval, places in enumerate(evidence.places):
        kind: BreakKind
        if dissolves and measured.dissolving[interval] > _DISSOLVING / 4:
            kind, showing = "vanishes", evidence.lost[interval]
        elif measured.bending[interval] > BENDING:
            kind, showing = "bends", evidence.sure[interval] & (evidence.slip[interval] > 2 * BENDING)
        elif measured.changing > _CHANGING and evidence.changed[interval].sum() >= max(evidence.changed.sum() / 6, 8):
            kind, showing = "vanishes", evidence.changed[interval]
        elif measured.sliding > _SLIDING and sliding[interval].sum() > _SLIDING * max(
            evidence.border[interval].sum(), 40
        ):
            kind, showing = "bends", sliding[interval]
        else:
            continue
        found = _between(kind, *window.key_frames[interval : interval + 2])
        if showing.any():
            left, top, right, bottom = np.quantile(places[showing] / window.size, [0.1, 0.9], axis=0).ravel().tolist()
            found = replace(found, box=(left, top, right, bottom))
        yield found
