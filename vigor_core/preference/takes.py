"""The takes of one shot, kept on disk as they arrive. docs/scoring.md describes the folder."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import VigorError
from ..files import commit, scratch_file, short_hash, sweep
from ..progress import Progress, in_turn, silent
from ..records import Format
from ..reward.models import RewardModel, score_stored
from ..video.encode import Save, saved
from ..video.masks import compact_mask, has_mask, write_mask

FORMAT = Format(1)


@dataclass(frozen=True)
class Take:
    video: Path
    seed: int | None = None
    created: float = 0.0
    score: dict[str, Any] | None = None
    """`Score.as_dict()`, or None until it has been scored."""

    @property
    def id(self) -> str:
        return self.video.stem


@dataclass(frozen=True)
class Leaderboard:
    takes: tuple[Take, ...]
    """Best first. Those not scored by the shot's current reward model come last."""
    model: str | None
    choice: str | None
    """The id of the take that the user picked over the ranking."""

    @property
    def best(self) -> Take | None:
        return next((take for take in self.takes if take.id == self.choice), self.takes[0] if self.takes else None)


@dataclass(frozen=True)
class Takes:
    """Each take is a video and a JSON record. Nothing is ever deleted; a take whose video is gone drops out."""

    folder: Path

    def add(self, save: Save, seed: int | None, mask: Any = None) -> Take:
        """A take that is already there is not added twice, but it gets this mask."""
        sweep(self.folder)
        with scratch_file(self.folder, ".mp4") as scratch:
            video = self.folder / f"take-{short_hash(saved(save, scratch), seed)}.mp4"
            if not video.exists():
                self._write(video.stem, seed=seed, created=time.time(), score=None)
                commit(scratch, video)
        take, mask = self._take(video), None if mask is None else compact_mask(mask)
        if not has_mask(video, mask):
            self._write(take.id, seed=take.seed, created=take.created, score=None)
            write_mask(video, mask)
        return self._take(video)

    def score(self, model: RewardModel, progress: Progress = silent) -> None:
        """Score each take that this model has not scored, so that all are judged alike."""
        stale = [
            take
            for take in self._takes()
            if not take.score or take.score["model"] != model.name or take.score["message"]
        ]
        self._write("ranked-by", model=model.name)
        for take, step in in_turn(stale, progress):
            score = score_stored(model, take.video, step)
            self._write(take.id, seed=take.seed, created=take.created, score=score.as_dict())

    def choose(self, take_id: str | None) -> None:
        """Overrule the ranking, or with None go back to it."""
        if take_id is not None and take_id not in (take.id for take in self._takes()):
            raise VigorError("That take is no longer in the shot's folder. Pick another.")
        if self.folder.is_dir():
            self._write("choice", take=take_id)

    def leaderboard(self) -> Leaderboard:
        model, choice = self._read("ranked-by").get("model"), self._read("choice").get("take")

        def place(take: Take) -> tuple[float, float]:
            return -take.score["reward"] if take.score and take.score["model"] == model else 1.0, take.created

        takes = tuple(sorted(self._takes(), key=place))
        return Leaderboard(takes, model, choice if any(take.id == choice for take in takes) else None)

    def _takes(self) -> list[Take]:
        return [self._take(video) for video in sorted(self.folder.glob("take-*.mp4"))]

    def _take(self, video: Path) -> Take:
        record = self._read(video.stem)
        return Take(video, record.get("seed"), record.get("created", 0.0), record.get("score"))

    def _read(self, name: str) -> dict[str, Any]:
        return FORMAT.read(self.folder / f"{name}.json") or {}

    def _write(self, name: str, **record: Any) -> None:
        FORMAT.write(self.folder / f"{name}.json", **record)
