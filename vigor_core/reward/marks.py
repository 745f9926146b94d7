"""What the verdict rests on, in a form that is small enough to keep and can be drawn on every frame."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from enum import IntEnum
from pathlib import Path

import numpy as np

from ..video.windows import Window
from .consistency import BENDING
from .evidence import Evidence
from .faults import IntervalFault
from .score import Break


class Kind(IntEnum):
    SET = 0
    SUBJECT = 1
    """It moves by itself, or is left out."""
    FAULT = 2
    """It shows a break."""


@dataclass(frozen=True, eq=False)
class Marks:
    """F distinct frames, and M rows, each one corner in one interval. Places are shares of the picture."""

    frames: np.ndarray
    """(F, 2) the number of each frame's first showing, and the number after its last."""
    position: np.ndarray
    """(F,) the frame's interval, plus how far through it the picture has moved."""
    wobble: np.ndarray
    """(F, 2) how far the whole picture is then from a straight path between the key frames."""
    interval: np.ndarray
    """(M,) in rising order."""
    start: np.ndarray
    end: np.ndarray
    """(M, 2) at the interval's two key frames."""
    slip: np.ndarray
    """(M,) pixels by which the corners around it move otherwise than a rigid scene would."""
    kind: np.ndarray
    """(M,) a `Kind`."""

    def at(self, frame: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The places, slips and kinds in one frame. A frame that was not judged has none."""
        row = int(np.searchsorted(self.frames[:, 0], frame, "right")) - 1
        if row < 0 or frame >= self.frames[row, 1]:
            return self.start[:0], self.slip[:0], self.kind[:0]
        interval, share = divmod(float(self.position[row]), 1)
        own = slice(*np.searchsorted(self.interval, [interval, interval + 1]))
        places = (1 - share) * self.start[own].astype(float) + share * self.end[own].astype(float) + self.wobble[row]
        return places, self.slip[own], self.kind[own]

    @classmethod
    def join(cls, windows: Sequence["Marks"]) -> "Marks":
        """Where two windows overlap, the earlier one's frames count."""
        parts, intervals, reached = [], 0, 0
        for each in windows:
            new = each.frames[:, 0] >= reached
            by_frame = each.frames[new], each.position[new] + intervals, each.wobble[new]
            parts.append((*by_frame, each.interval + intervals, each.start, each.end, each.slip, each.kind))
            intervals, reached = intervals + int(each.position.max()) + 1, max(reached, each.frames[-1, 1])
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def encode(self) -> bytes:
        np.savez_compressed(data := io.BytesIO(), **vars(self))
        return data.getvalue()

    @classmethod
    def read(cls, file: Path) -> "Marks | None":
        """None if the file is missing or damaged."""
        try:
            with np.load(file) as arrays:
                return cls(*(arrays[field.name] for field in fields(cls)))
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error):
            return None


def moves_by_itself(evidence: Evidence) -> np.ndarray:
    """(N,). What moves smoothly is drawn as part of the set if it is at the border, or if the whole set is off."""
    bent = (evidence.sliding > 0) & (evidence.border.any(axis=0) | (evidence.error > 0.5))
    return evidence.moving.any(axis=0) & ~bent


def mark_window(window: Window, evidence: Evidence, faults: Sequence[IntervalFault], breaks: Sequence[Break]) -> Marks:
    """`breaks` are those of the set that are reported. Only within them is any corner marked as a fault."""
    masked = evidence.survey.masked
    subject = masked | moves_by_itself(evidence)
    showing = np.zeros_like(evidence.sure)
    for number, (fault, frame) in enumerate(zip(faults, window.key_frames[1:], strict=True)):
        if any(found.start_frame < frame.index <= found.end_frame for found in breaks):
            slipping = evidence.sure[number] & (evidence.local_slip[number] > BENDING)
            showing[number] = (fault.showing if fault.size >= 1 else slipping) & ~masked
    interval, corner = np.nonzero(evidence.sure | showing)
    places = (evidence.survey.tracks.pixels / window.size).clip(-1, 2).astype(np.float16)
    kind = np.select([showing[interval, corner], subject[corner]], [Kind.FAULT, Kind.SUBJECT], Kind.SET)
    return Marks(
        np.array([(frame.index, frame.index + frame.shown) for frame in window.frames], np.int32),
        *_path(window),
        interval.astype(np.int32),
        places[interval, corner],
        places[interval + 1, corner],
        evidence.local_slip[interval, corner].clip(0, 99).astype(np.float16),
        kind.astype(np.uint8),
    )


def _path(window: Window) -> tuple[np.ndarray, np.ndarray]:
    """Corners are placed only in key frames. Between those, the coarse flow gives their pace and the camera's shake."""
    keys = list(window.keys)
    distance = np.concatenate([[0], (window.steps.speed + 0.01).cumsum()])
    shift = np.concatenate([[[0, 0]], window.steps.drift.cumsum(axis=0)])
    straight = np.column_stack([np.interp(distance, distance[keys], axis[keys]) for axis in shift.T])
    position = np.interp(distance, distance[keys], np.arange(len(keys))).clip(0, len(keys) - 1 - 1e-6)
    return position, ((shift - straight) / window.size).astype(np.float16)
