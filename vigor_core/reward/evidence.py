"""What became of each of the survey's corners in each interval, the time from one key frame to the next.

Arrays are (I, N): intervals by corners.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from ..geometry.cameras import inside
from ..geometry.survey import Survey, outwardness, whitened

BEST_SHARE = 0.2
"""The set's error is that of its best fifth. Subjects, water and a tracker's slips spoil the rest, never this."""
_EDGE = 10  # Pixels from the border within which a corner may be leaving the frame.
_SURE, _BORDER = 0.4, 0.6
_UNLIKE = 0.55
_PATCHY = 0.35
_NEIGHBOURS, _DISTRICT = 8, 15


@dataclass(frozen=True, eq=False)
class Evidence:
    survey: Survey
    usable: np.ndarray
    """(I,) false for an interval with noise in it, which says nothing of the set."""

    @property
    def intervals(self) -> int:
        """How many are usable, and at least 1: what sums over the window are divided by."""
        return max(int(self.usable.sum()), 1)

    @cached_property
    def carried(self) -> np.ndarray:
        """Seen at both ends."""
        seen = self.survey.tracks.seen
        return seen[:-1] & seen[1:] & self.usable[:, None]

    @cached_property
    def sure(self) -> np.ndarray:
        """Carried, and sharp enough for its own motion to mean something."""
        return self.carried & (self.survey.precision > _SURE)

    @property
    def places(self) -> np.ndarray:
        """(I, N, 2) at the start of each interval."""
        return self.survey.tracks.pixels[:-1]

    @cached_property
    def outwardness(self) -> np.ndarray:
        return outwardness(self.places, self.survey.size)

    @cached_property
    def border(self) -> np.ndarray:
        """The sure corners near the sides and the top, outside the mask."""
        return self.sure & ~self.survey.masked & (self.outwardness > _BORDER)

    @property
    def middle(self) -> np.ndarray:
        """The other corners that are at stake."""
        return self.at_stake & (self.outwardness <= _BORDER)

    @cached_property
    def trust(self) -> np.ndarray:
        """High for a sharp corner that is followed for long, outside the mask."""
        lasting = self.carried.mean(axis=0).clip(0, 0.4) / 0.4
        return self.carried * self.survey.precision**2 * lasting * ~self.survey.masked

    @cached_property
    def weights(self) -> np.ndarray:
        """How far each corner speaks for the set: trusted ones, away from where subjects stand."""
        return self.trust * outward_weight(self.outwardness)

    @cached_property
    def error(self) -> float:
        """Of the set, in pixels."""
        return weighted_quantile(self.survey.errors, self.weights, BEST_SHARE)

    @cached_property
    def on_set(self) -> np.ndarray:
        """(N,) the corners that fit the rigid scene about as well as the set does."""
        return ~self.survey.masked & (self.survey.errors < max(1.0, 4 * self.error))

    @cached_property
    def slip(self) -> np.ndarray:
        """Pixels by which it moved otherwise than the rigid scene did."""
        return np.linalg.norm(np.diff(self.survey.residuals, axis=0), axis=2) * self.carried

    @cached_property
    def _neighbourhoods(self) -> list[tuple[int, np.ndarray, KDTree, np.ndarray]]:
        """Each interval with enough sure corners: its number, those corners, their tree and each one's neighbours."""
        found = []
        for interval, sure in enumerate(self.sure):
            if len(kept := np.flatnonzero(sure)) > _NEIGHBOURS:
                tree = KDTree(self.places[interval, kept])
                found.append((interval, kept, tree, kept[tree.query(tree.data, _NEIGHBOURS + 1)[1][:, 1:]]))
        return found

    @cached_property
    def local_slip(self) -> np.ndarray:
        """The median slip around each sure corner. One that the tracker alone has misplaced does not show in it."""
        slip = self.slip.copy()
        for interval, kept, _, neighbours in self._neighbourhoods:
            slip[interval, kept] = np.median(self.slip[interval, neighbours], axis=1)
        return slip

    @cached_property
    def roughness(self) -> np.ndarray:
        """Pixels by which it moved otherwise than its neighbours. A bend is smooth; a limb or an outline is not."""
        shifts, roughness = np.diff(self.survey.tracks.pixels, axis=0), np.zeros(self.carried.shape)
        for interval, kept, _, neighbours in self._neighbourhoods:
            beyond = _beyond_neighbours(self.places[interval], shifts[interval], kept, neighbours)
            roughness[interval, kept] = np.linalg.norm(whitened(self.survey.whitening[kept], beyond), axis=1)
        return roughness

    @cached_property
    def sliding(self) -> np.ndarray:
        """(N,) towards 1 for a corner that goes far from the set together with its neighbours, and otherwise 0."""
        errors, smooth = self.survey.errors, ((self.slip - 2 * self.roughness) * self.sure).sum(axis=0) > 0
        return (smooth & (errors > 0.5) & (self.sure.sum(axis=0) >= min(2, len(self.sure)))) * errors / (errors + 1)

    @cached_property
    def moving(self) -> np.ndarray:
        """It moves against the set, and so do several of its neighbours: it is no slip of the tracker."""
        errors, least = self.survey.errors, max(1.0, 4 * self.error)
        off = self.sure & ((self.slip > least) | ((errors > 2 * least) & (self.slip > least / 3)))
        moving = np.zeros_like(off)
        for interval, kept, _, neighbours in self._neighbourhoods:
            moving[interval, kept] = off[interval, kept] & (off[interval, neighbours].sum(axis=1) >= 3)
        return moving

    @cached_property
    def lost(self) -> np.ndarray:
        """A sure corner that should have stayed in the frame and out of the mask, and was not found again."""
        survey, seen, expected = self.survey, self.survey.tracks.seen, self.places.copy()
        lost = seen[:-1] & ~seen[1:] & ~survey.hidden[1:] & (survey.precision > _SURE) & self.usable[:, None]
        shifts = np.diff(survey.tracks.pixels, axis=0)
        for interval, kept, tree, _ in self._neighbourhoods:
            nearest = kept[tree.query(expected[interval, lost[interval]], 5)[1]]
            expected[interval, lost[interval]] += np.median(shifts[interval, nearest], axis=1)
        return lost & inside(expected, survey.size, _EDGE)

    @cached_property
    def changed(self) -> np.ndarray:
        """Part of the set, and lost for good, with nothing passing over it: it has turned into something else."""
        survey = self.survey
        changed = self.lost & self.on_set & (survey.patch_ncc < _UNLIKE)
        shifts, expected = np.diff(survey.tracks.pixels, axis=0), np.diff(survey.predicted, axis=0)
        for interval in range(len(changed) - 1):
            gone, later = np.flatnonzero(changed[interval]), interval + 1
            there = np.flatnonzero(self.at_stake[later] | survey.masked & survey.tracks.seen[later])
            if len(there) < _NEIGHBOURS:
                changed[interval] = False
                continue
            # What is there now must move as the corner would have, or it is a subject or a nearer surface.
            nearest = there[KDTree(self.places[later, there]).query(survey.predicted[later, gone], _NEIGHBOURS)[1]]
            apart = np.linalg.norm(shifts[later, nearest] - expected[later, gone, None], axis=2)
            changed[interval, gone] = (apart > 3).sum(axis=1) <= 2
        return changed

    @cached_property
    def at_stake(self) -> np.ndarray:
        """The corners outside the mask that were either followed or lost."""
        return (self.sure | self.lost) & ~self.survey.masked

    @cached_property
    def local_loss(self) -> np.ndarray:
        """For each corner at stake, the share that is lost among those nearest to it."""
        shares = np.zeros(self.lost.shape)
        for interval, stake in enumerate(map(np.flatnonzero, self.at_stake)):
            if len(stake) > 1:
                tree = KDTree(self.places[interval, stake])
                district = stake[tree.query(tree.data, min(_DISTRICT, len(stake)))[1]]
                shares[interval, stake] = self.lost[interval, district].mean(axis=1)
        return shares

    @cached_property
    def background_loss(self) -> np.ndarray:
        """(I,) the mean of that over the better half of the picture's outer parts, which a subject seldom reaches."""
        counted = self.at_stake & ~self.moving & (self.outwardness > 0.35)
        ordered = (np.sort(loss[own]) for loss, own in zip(self.local_loss, counted, strict=True))
        return np.array([losses[: (len(losses) + 1) // 2].mean() if len(losses) else 0.0 for losses in ordered])

    @cached_property
    def lost_in_patches(self) -> np.ndarray:
        """Lost together with its neighbours, where the background keeps its corners."""
        return self.lost & (self.local_loss > _PATCHY + self.background_loss[:, None])


def outward_weight(outwardness: np.ndarray) -> np.ndarray:
    """The say that a place has about the set: little where subjects are framed, and most at the sides and the top."""
    return 0.1 + outwardness**2


def _beyond_neighbours(places: np.ndarray, shifts: np.ndarray, own: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """(K, 2) what is left of the shifts of `own` (K,) after a robust affine fit to those of their neighbours."""
    typical = np.median(shifts[neighbours], axis=1)
    around, offsets = shifts[neighbours] - typical[:, None], (places[neighbours] - places[own, None]) / 20.0
    design = np.concatenate([np.ones((*neighbours.shape, 1)), offsets], axis=2)
    fit = np.zeros((len(own), 3, 2))
    for scale in (3.0, 0.5):
        weights = 1 / (1 + ((around - design @ fit) ** 2).sum(axis=2, keepdims=True) / scale**2)
        weighted = (design * weights).swapaxes(1, 2)
        fit = np.linalg.solve(weighted @ design + 1e-3 * np.eye(3), weighted @ around)
    return shifts[own] - typical - fit[:, 0]


def weighted_quantile(values: np.ndarray, weights: np.ndarray, quantile: float) -> float:
    """Of values that broadcast to the weights. It is 0 where nothing has any weight."""
    counted = weights > 0
    if not counted.any():
        return 0.0
    values = np.broadcast_to(values, weights.shape)[counted]
    order = np.argsort(values)
    total = np.cumsum(weights[counted][order])
    return float(values[order[np.searchsorted(total, quantile * total[-1])]])
