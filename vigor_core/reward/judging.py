"""Everything that is found in one window. It rests on the survey, whichever back end ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np

from ..geometry.survey import Survey
from ..video.clip import Frame
from ..video.cuts import held_frames, stops_dead
from ..video.sources import DEFAULT_FPS
from ..video.windows import Window
from .consistency import measure_consistency
from .edits import between, find_edits
from .evidence import Evidence
from .faults import DISSOLVING, as_breaks, interval_faults
from .liveliness import Liveliness, measure_liveliness
from .marks import Marks, mark_window
from .score import BROKEN, CONSISTENT, Break

Obstacle = Literal["blank", "mask", "subject", "untrackable"]


@dataclass(frozen=True)
class Findings:
    """It holds no pixels, so a long clip's findings stay small."""

    first_frame: int
    last_frame: int
    end: int
    """The number after the window's last frame, blank ones included."""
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
    faults: tuple[float, ...]
    """In each interval, the size of what is most wrong. It is a break from 1 on."""
    liveliness: Liveliness
    breaks: tuple[Break, ...]
    marks: Marks

    @property
    def frames(self) -> int:
        return self.last_frame - self.first_frame + 1


def judge(window: Window, survey: Survey) -> tuple[Findings, Evidence]:
    frames, starts, edits = window.frames, window.keys[:-1], find_edits(window)
    events, speed = edits.breaks, window.steps.speed * ~edits.broken
    evidence = Evidence(survey, ~np.logical_or.reduceat(edits.noise, starts))
    measured = measure_consistency(window, evidence, np.add.reduceat(speed, starts))
    dissolves = bool(measured.dissolving.sum() > DISSOLVING)
    # Only an accusation needs the subject ruled out: nothing that moves by itself makes a set look rigid.
    known = dissolves or (measured.measurable and (measured.value >= CONSISTENT or not measured.may_be_a_subject))
    in_intervals = interval_faults(evidence, measured)
    faults = as_breaks(in_intervals, window, evidence) if known and measured.value < CONSISTENT else []
    if known and measured.value < BROKEN and not faults and not events:
        faults = [between("bends", frames[0], frames[-1])]
    faults = [fault for fault in faults if not _is_explained(fault, events)]
    explained = [_is_explained(between("bends", *ends), events) for ends in pairwise(window.key_frames)]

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
        end=window.end,
        shortened=window.shortened,
        consistency=measured.value,
        wholeness=measured.wholeness,
        known=known,
        obstacle=obstacle,
        area=measured.area,
        losses=tuple(evidence.background_loss.tolist()),
        faults=tuple(
            fault.size if known and not out else 0.0 for fault, out in zip(in_intervals, explained, strict=True)
        ),
        liveliness=liveliness,
        breaks=(*events, *faults, *freezes),
        marks=mark_window(window, evidence, in_intervals, faults),
    )
    return findings, evidence


def _is_explained(fault: Break, events: Sequence[Break]) -> bool:
    """A cut, a fade or noise upsets every corner, so the set is not blamed for that interval."""
    return any(fault.overlaps(event) for event in events if event.kind != "flash")


def _obstacle(window: Window, survey: Survey, known: bool, may_be_a_subject: bool) -> Obstacle | None:
    if len(survey.masked) < 4 or all(frame.mask is not None and frame.mask.all() for frame in window.key_frames):
        return "blank"
    if known:
        return None
    return "mask" if survey.masked.mean() > 0.5 else "subject" if may_be_a_subject else "untrackable"


def _freeze(frame: Frame, frames: Sequence[Frame]) -> Break:
    span = frames[-1].index - frames[0].index
    period = (frames[-1].time - frames[0].time) / span if span else 1 / DEFAULT_FPS
    return Break(
        "freezes", frame.index, frame.index + frame.shown - 1, frame.time, frame.time + (frame.shown - 1) * period
    )
