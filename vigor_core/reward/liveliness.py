"""How alive a shot is: what it shows that one still picture, however it is slid or zoomed, could not."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace

import numpy as np

from ..geometry.corners import CELLS
from ..geometry.moves import CAMERA_MOVES, CameraMove, move_sizes, named_moves, picture_motion
from ..geometry.survey import reach_of, whitened
from ..video.windows import Window
from .evidence import BEST_SHARE, Evidence, weighted_quantile

STILL_LIFE, LEAST_LIFE = 0.1, 0.2
"""The life of a still picture, and the least of any other shot."""
_NOISE = 3.0  # A still picture shows up to this many times the set's error as parallax.
_TOO_FAST = 170.0  # Pixels in an interval. Beyond this, the tracker's false matches look like a subject.
_SHARP = 0.7  # A codec alone can make a fainter corner disappear or stick.
_SOME_DEPTH, _CLEAR_PARALLAX, _RICH_PARALLAX, _BRISK, _NOISY = 0.3, 0.45, 5.0, 12.0, 0.25  # Pixels.
# Slow, flat shots are easier to keep whole, so they give up these shares of the credit.
_FLAT_COST, _CRAWLING_COST = 0.35, 0.55
# Shares of the picture: from no credit to full credit.
_CLEAR_SUBJECT, _ARTICULATE = (0.003, 0.014), (0.07, 0.2)
_BEYOND_OUTLINES = (0.02, 0.06)  # Under a moving camera, the outlines of near things look a little like a subject.
_SUBJECT_ALONE = 0.5
_BOTH_SIGNS = 0.03  # What any subject adds to a moving camera. It pays for the corners that the subject covers.
_LEAST_SUPPORT, _HALF_SUPPORT = 0.2, 0.13


@dataclass(frozen=True)
class Liveliness:
    """Lengths are pixels over one window."""

    travel: float
    """How far the camera's move carries a typical corner of the set."""
    parallax: float
    """How much of that is no slide, zoom or roll of a flat picture, less the noise."""
    noise: float
    """The set's error."""
    subject_motion: float
    """The share of the picture that moves by itself."""
    articulation: float
    """The share in which it also changes its shape, as a body does and a cut-out does not."""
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
        """Motion that the set does not last through shows no geometry. It is no fault, so it spares the verdict."""
        loss = self.loss * min(self.travel / _BRISK, 1.0)  # What a locked camera loses, it loses to the subject.
        return _LEAST_SUPPORT + (1 - _LEAST_SUPPORT) / (1 + loss / _HALF_SUPPORT)

    def life(self, want: CameraMove | None = None) -> float:
        """From 0.1 to 1. It levels off, so racing is no way to win either."""
        if self.still:
            return STILL_LIFE
        # The cleaner the set, the less motion it takes to show that.
        needed = float(np.clip(self.noise / _NOISY, 0.45, 1.0))
        camera = 1 - _FLAT_COST / (1 + self.parallax / (needed * _RICH_PARALLAX))
        camera *= 1 - _CRAWLING_COST / (1 + self.travel / (needed * _BRISK))
        camera += (1 - camera) * float(np.interp(self.articulation, _ARTICULATE, (0, 1))) * (self.travel > 0)
        subject = self._subject * (1 if want == "locked" else _SUBJECT_ALONE)
        credit = (1 - _BOTH_SIGNS) * max(self._depth * camera, subject)
        credit += _BOTH_SIGNS * float(np.interp(self.subject_motion, _BEYOND_OUTLINES, (0, 1)))
        steady = 1.0 if want == "shake" else 1 - 0.4 * self.shake**2 / (self.shake**2 + 9)
        return LEAST_LIFE + (1 - LEAST_LIFE) * credit * self.support * steady * (1 - self.frozen)


def measure_liveliness(window: Window, evidence: Evidence, frozen: float) -> Liveliness:
    # Every part of the set has the same say, so that one part that slides does not pass for parallax.
    weights = evidence.weights * evidence.on_set / (0.1 + evidence.outwardness**2)
    if np.count_nonzero(weights) < 12 * len(weights):  # Then a still shows only in how the subject moves.
        weights = evidence.sure * 1.0
    motion = picture_motion(evidence.survey, weights, window.frames[0].stretch)
    # Reach, not path length, so shaking earns little. A move no larger than the set's error is the fault itself.
    outer = weights * (0.1 + evidence.outwardness**2)
    reach = max(weighted_quantile(reach_of(motion.flat, evidence.carried), outer, 0.5) - evidence.error, 0.0)
    sizes = move_sizes(
        evidence.survey, weights, _departure(evidence, motion.actual - motion.planar, weights) > _SOME_DEPTH
    )
    subject_motion, articulation = _subject_shares(evidence, window.steps.net_shift(window.keys[:-1]) < _TOO_FAST)
    return Liveliness(
        travel=0.0 if evidence.survey.locked else reach,
        parallax=min(_departure(evidence, motion.actual - motion.flat, weights), reach),
        noise=evidence.error,
        subject_motion=subject_motion,
        articulation=articulation,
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


def _subject_shares(evidence: Evidence, calm: np.ndarray) -> tuple[float, float]:
    """The subject's motion and articulation: corners that move against the set, or are lost where the set is not.

    A still picture loses corners too, and can be bent smoothly. So they count only as far as some tear away,
    in the intervals that are `calm` (I,).
    """
    masked, sharp = evidence.survey.masked, evidence.survey.sureness > _SHARP
    moving = evidence.moving & (sharp | masked) & calm[:, None]
    lost = evidence.lost & sharp & (masked | (evidence.local_loss > 0.35 + evidence.background_loss[:, None]))
    torn = moving & (masked | (evidence.roughness > np.maximum(0.5, evidence.slip / 4)))
    count = min((moving | lost).sum(), 12 * torn.sum() + min(lost.sum(), 4 * moving.sum()))
    whole = CELLS * max(int(evidence.usable.sum()), 1)
    return min(float(count) / whole, 1.0), min(float(min(lost.sum(), count)) / whole, 1.0)
