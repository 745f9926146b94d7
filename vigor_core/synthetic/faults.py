"""Faults of a chosen size, for rendered scenes and for copies of real clips."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import cv2
import numpy as np

from ..util.errors import VigorError

FaultKind = Literal["none", "warp", "drift", "morph", "cut"]
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)

FULL_WARP = 0.02
"""The largest shift of a warp of size 1, as a share of the width."""


@dataclass(frozen=True)
class Fault:
    """What goes wrong in a rendered clip, from size 0 (nothing) to 1 (severe).

    - warp: the picture bends in waves; at size 1 by 2% of its width.
    - drift: each surface slides its own way; at size 1 by 0.6 m in a room 10 m wide.
    - morph: this share of each surface turns into something else.
    - cut: half-way through, this share of the picture jumps to another scene.
    """

    kind: FaultKind = "none"
    size: float = 0.0

    def __post_init__(self) -> None:
        if self.kind not in FAULT_KINDS or not 0 <= self.size <= 1:
            raise VigorError(f"A fault is one of {', '.join(FAULT_KINDS)}, with a size from 0 to 1; got {self}.")

    def size_of(self, kind: FaultKind) -> float:
        return float(self.size) if kind == self.kind else 0.0


def warped(frames: Sequence[np.ndarray], share: float) -> list[np.ndarray]:
    """A copy of any frames that bends by this share of the width."""
    height, width = frames[0].shape[:2]
    x, y = np.meshgrid(np.arange(width, dtype=np.float32), np.arange(height, dtype=np.float32))
    copies = []
    for index, frame in enumerate(frames):
        dx, dy = warp_shift(x[:1], y[:, :1], width, share, index / (len(frames) - 1))
        copies.append(cv2.remap(frame, x + dx, y + dy, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT))
    return copies


def warp_shift(x: np.ndarray, y: np.ndarray, width: int, share: float, phase: float) -> tuple[np.ndarray, np.ndarray]:
    """How far from (x, y) a warped picture takes its content, in pixels. `phase` goes from 0 to 1 over a clip."""
    reach, phase, turn = float(share * width), float(phase), 2 * np.pi  # Plain floats keep float32 arrays so.
    return (
        reach * np.sin(turn * (1.7 * y / width + phase)),
        reach * np.sin(turn * (1.3 * x / width - phase) + 1.0),
    )
