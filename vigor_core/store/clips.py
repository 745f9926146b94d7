"""A video in a shot or a candidate store, with its mask and its scores."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from ..reward.protocol import RewardModel
from ..reward.score import Score
from ..util.errors import ClipError
from ..util.files import remove
from ..util.progress import Progress, silent
from ..video.clip import Clip
from ..video.masks import compact_mask, has_mask, read_mask, write_mask
from .rankings import Ranking
from .scores import ScoreStore


@dataclass(frozen=True)
class StoredClip:
    video: Path
    scores: ScoreStore

    @property
    def id(self) -> str:
        return self.video.stem

    @property
    def clip(self) -> Clip:
        return Clip(self.video, self.video.name, read_mask(self.video))

    @cached_property
    def fingerprint(self) -> str:
        """What its scores are kept under. It is read once, so get a new object to see a change of the files."""
        return self.clip.fingerprint

    def set_mask(self, mask: Any) -> None:
        """What its scores leave out, or None. One that does not fit the video is refused."""
        mask = None if mask is None else compact_mask(mask)
        if not has_mask(self.video, mask):
            if mask is not None:
                deque(Clip(self.video, self.video.name, mask).frames(), 0)
            for attached in self.video.parent.glob(f"{self.id}.score-*.json"):  # They know of no mask.
                remove(attached)
            write_mask(self.video, mask)
            vars(self).pop("fingerprint", None)

    def score(self, model: RewardModel, progress: Progress = silent) -> Score:
        """Of the stored video, so that every reward model sees the same pixels. It is computed only once."""
        if (known := self.score_in(Ranking.by(model))) and known.status != "unreadable":
            return known
        try:
            return self.scores.score(self.clip, model, progress)
        except ClipError as error:  # The mask's file is damaged.
            return Score.unreadable(model.name, error)

    def score_in(self, ranking: Ranking) -> Score | None:
        """None if it has none yet."""
        if ranking.fingerprint is None:
            return self._attached_score(ranking)
        try:
            return self.scores.find(self.fingerprint, ranking.fingerprint)
        except ClipError as error:
            return Score.unreadable(ranking.model, error)

    def marks_file(self, ranking: Ranking) -> Path | None:
        return self.scores.marks_file(self.fingerprint, ranking.fingerprint) if ranking.fingerprint else None

    def _attached_score(self, ranking: Ranking) -> Score | None:
        """One that came with the clip, from a data set or from format 1, and that no reward model stands behind."""
        raise NotImplementedError


def attached_score(record: dict[str, Any] | None, ranking: Ranking) -> Score | None:
    """From a record of format 1, which marks an unreadable clip by its message alone."""
    if record is None or record["model"] != ranking.model:
        return None
    values = {key: value for key, value in record.items() if key != "name"}
    return Score.from_dict({**values, "status": "unreadable"} if record["message"] else values)
