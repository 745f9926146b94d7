"""How alive a shot is: what it shows that one still picture, however it is slid or zoomed, could not."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from ..geometry.corners import CELLS
from ..geometry.moves import CAMERA_MOVES, CameraMove, move_sizes, named_moves, picture_motion
from ..geometry.survey import reach_of, whitened
from ..video.windows import Window
from .evidence import BEST_SHARE, Evidence, outward_weight, weighted_quantile

STILL_LIFE, LEAST_LIFE = 0.1, 0.2
"""The life of a still picture, and the least of any other shot."""
_NOISE = 3.0  # A still picture shows up to this many times the set's error as parallax.
_TOO_FAST = 170.0  # Pixels in an interval. Beyond this, the tracker's false matches look like a subject.
_SHARP = 0.7  # A codec alone can make a fainter corner disappear or stick.
_SOME_DEPTH, _CLEAR_PARALLAX = 0.3, 0.45  # Pixels.
# Slow shots are easier to keep whole, so a camera that barely moves gives up this share of the credit.
_CRAWLING_COST, _HALF_CRAWLING = 0.8, 8.0
_SHAKING_COST, _HALF_SHAKING = 0.6, 3.0
# Shares of the picture: from no credit to full credit.
_CLEAR_SUBJECT, _CLEAR_ACTIVITY = (0.003, 0.014), (0.003, 0.1)
_SUBJECT_ALONE = 0.5
_ACTIVITY_CREDIT = 0.05  # What a subject adds to a moving camera. It pays for the corners that the subject covers.
_RICH_DETAIL, _LEAST_DETAIL = 200.0, 10.0
_HALF_LOSS = 0.2
_MOVING, _TRAVELLING = 12.0, 60.0  # Pixels of travel.


@dataclass(frozen=True)
class Liveliness:
    """Lengths are pixels over one window."""

    travel: float
    """How far the camera's move carries a typical corner of the set."""
    parallax: float
    """How much of that is no slide, zoom or roll of a flat picture, less the noise."""
    detail: float
    """How many sharp corners a frame offers, counted by how far out they lie. Those that drift off are left out."""
    subject_motion: float
    """The share of the picture that moves by itself."""
    activity: float
    """That share in a typical interval, with the patches that lose their corners, as a fast subject does."""
    loss: float
    """The share of its corners that the set loses in each interval."""
    unseen: float
    """The share of the time in which the picture changes and nothing in it can be followed."""
    frozen: float
    """The share of the time in which the picture has stopped."""
    shake: float
    move_sizes: tuple[float, ...]
    """One for each of `CAMERA_MOVES`."""

    @classmethod
    def mean(cls, parts: Sequence["Liveliness"], weights: Sequence[float]) -> "Liveliness":
        *figures, sizes = (np.average(column, 0, weights).tolist() for column in zip(*map(astuple, parts), strict=True))
        return cls(*figures, move_sizes=tuple(sizes))  # type: ignore[misc]

    def extended(self, factor: float) -> "Liveliness":
        """As it would be if the shot went on for so many times as long."""
        sizes = tuple(factor * size for size in self.move_sizes)
        return replace(self, travel=factor * self.travel, parallax=factor * self.parallax, move_sizes=sizes)

    @property
    def moves(self) -> tuple[CameraMove, ...]:
        if self.unseen > 0.5:
            return ()
        return named_moves(dict(zip(CAMERA_MOVES, self.move_sizes, strict=True)), self.travel, self.shake)

    @property
    def _depth(self) -> float:
        return min(self.parallax / _CLEAR_PARALLAX, 1.0)

    @property
    def _subject(self) -> float:
        return float(np.interp(self.subject_motion, _CLEAR_SUBJECT, (0, 1)))

    @property
    def still(self) -> bool:
        return max(self._depth, self._subject, self.unseen) < 0.4

    @property
    def support(self) -> float:
        """How much of the picture bears the motion out. Blur is no fault of geometry, so this spares the verdict.

        Without it, a take could win by showing less: a soft or shifting picture has few corners to be wrong about.
        """
        # What a locked camera loses, it loses to the subject. One that travels far loses more to the tracker.
        loss = self.loss * min(self.travel / _MOVING, 1.0) / (1 + self.travel / _TRAVELLING)
        return min((self.detail + _LEAST_DETAIL) / _RICH_DETAIL, 1.0) ** 0.5 / (1 + loss / _HALF_LOSS)

    def life(self, want: CameraMove | None = None) -> float:
        """From 0.1 to 1. It levels off, so racing is no way to win either."""
        if self.still:
            return STILL_LIFE
        camera = self._depth * (1 - _CRAWLING_COST / (1 + self.travel / _HALF_CRAWLING))
        subject = self._subject * (1 if want == "locked" else _SUBJECT_ALONE)
        credit = (1 - _ACTIVITY_CREDIT) * max(camera, subject)
        credit += _ACTIVITY_CREDIT * float(np.interp(self.activity, _CLEAR_ACTIVITY, (0, 1)))
        steady = 1.0 if want == "shake" else 1 - _SHAKING_COST * self.shake**2 / (self.shake**2 + _HALF_SHAKING**2)
        return LEAST_LIFE + (1 - LEAST_LIFE) * credit * self.support * steady * (1 - self.frozen)


def measure_liveliness(window: Window, evidence: Evidence, frozen: float) -> Liveliness:
    # Every part of the set has the same say, so that one part that slides does not pass for parallax.
    weights = evidence.trust * evidence.on_set
    if np.count_nonzero(weights) < 12 * len(weights):  # Then a still shows only in how the subject moves.
        weights = evidence.sure * 1.0
    motion = picture_motion(evidence.survey, weights, window.frames[0].stretch)
    # Reach, not path length, so shaking earns little. A move no larger than the set's error is the fault itself.
    reach = max(weighted_quantile(reach_of(motion.flat, evidence.carried), weights, 0.35) - evidence.error, 0.0)
    sizes = move_sizes(
        evidence.survey, weights, _departure(evidence, motion.actual - motion.planar, weights) > _SOME_DEPTH
    )
    calm = window.steps.net_shift(window.keys[:-1]) < _TOO_FAST
    return Liveliness(
        travel=0.0 if evidence.survey.locked else reach,
        parallax=min(_departure(evidence, motion.actual - motion.flat, weights), reach),
        detail=_detail(evidence) / evidence.intervals,
        subject_motion=min(_subject_corners(evidence, calm) / (CELLS * evidence.intervals), 1.0),
        activity=min(float(np.median((evidence.moving | evidence.lost_in_patches).sum(axis=1))) / CELLS, 1.0),
        loss=float(evidence.background_loss.mean()),
        unseen=float((evidence.carried.sum(axis=1) < 12).mean() * (window.frames[0].index != window.frames[-1].index)),
        frozen=frozen,
        shake=window.steps.shake,
        move_sizes=tuple(sizes.get(name, 0.0) for name in CAMERA_MOVES),
    )


def _departure(evidence: Evidence, shifts: np.ndarray, weights: np.ndarray) -> float:
    """How far `shifts` (I, N, 2) take a good part of the set over the window, beyond the noise."""
    path = np.cumsum(whitened(evidence.survey.whitening, shifts) * evidence.carried[..., None], axis=0)
    net = np.linalg.norm(path, axis=2).max(axis=0)
    pace = net / evidence.carried.mean(axis=0).clip(0.5)
    noise = weighted_quantile(evidence.survey.errors, weights, BEST_SHARE)
    return max(weighted_quantile(pace, weights, 0.6) - _NOISE * noise - 0.1, 0.0)


def _detail(evidence: Evidence) -> float:
    """Lost and masked corners count too, so that a subject brings as much detail moving as it would frozen."""
    survey = evidence.survey
    counted = evidence.lost | (evidence.sure & (evidence.on_set | survey.masked))
    return float((counted * survey.precision**2 * outward_weight(evidence.outwardness)).sum())


def _subject_corners(evidence: Evidence, calm: np.ndarray) -> int:
    """How many corners move against the set, or are lost where the set is not, summed over the intervals.

    A still picture loses corners too, and can be bent smoothly. So they count only as far as some tear away,
    in the intervals that are `calm` (I,).
    """
    masked, sharp = evidence.survey.masked, evidence.survey.precision > _SHARP
    moving = evidence.moving & (sharp | masked) & calm[:, None]
    lost = sharp & (evidence.lost_in_patches | (evidence.lost & masked))
    torn = moving & (masked | (evidence.roughness > np.maximum(0.5, evidence.slip / 4)))
    return int(min((moving | lost).sum(), 12 * torn.sum() + min(lost.sum(), 4 * moving.sum())))
