"""A shot: a group of stored clips, and the user's pick among them. docs/scoring.md describes the folder."""

import time
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..reward.passing import GOOD_ENOUGH, passes
from ..reward.protocol import RewardModel
from ..reward.score import Score
from ..util.errors import ClipError, VigorError
from ..util.files import commit, remove_stale_temp_files, short_hash, temp_file
from ..util.progress import Progress, silent, with_progress
from ..video.encode import Save, saved
from .clips import StoredClip, attached_score
from .rankings import Ranking
from .scores import FORMAT, ScoreStore


@dataclass(frozen=True)
class Take(StoredClip):
    seed: int | None
    created: float

    def _attached_score(self, ranking: Ranking) -> Score | None:
        return attached_score((FORMAT.read(self.video.with_suffix(".json")) or {}).get("score"), ranking)


@dataclass(frozen=True)
class Goal:
    good_enough: float = GOOD_ENOUGH
    stops: bool = False
    """Whether the first take that passes ends the search. Those that pass then rank above all others."""


@dataclass(frozen=True)
class Leaderboard:
    takes: tuple[Take, ...]
    """Best first. Those without a score come last."""
    scores: dict[str, Score]
    """By the take's id."""
    ranking: Ranking | None
    choice: str | None
    """The id of the take that the user picked over the ranking."""
    goal: Goal

    @property
    def best(self) -> Take | None:
        return next((take for take in self.takes if take.id == self.choice), self.takes[0] if self.takes else None)

    def is_settled_without(self, model: RewardModel) -> bool:
        """Whether it names a best take by another model's scores, which this model would not bring up to date."""
        if self.ranking is None or self.best is None or self.ranking.fingerprint == model.fingerprint:
            return False
        return self.best.id in self.scores and not self.ranking.is_succeeded_by(model)


@dataclass(frozen=True)
class Takes:
    """Each take is a video and a JSON record. Nothing is ever deleted; a take whose video is gone drops out."""

    folder: Path

    def add(self, save: Save, seed: int | None, mask: Any = None) -> Take:
        """A take that is already there is not added twice, but it gets this mask."""
        remove_stale_temp_files(self.folder)
        with temp_file(self.folder, ".mp4") as temporary:
            video = self.folder / f"take-{short_hash(saved(save, temporary), seed)}.mp4"
            if not self._read(video.stem):
                self._write(video.stem, seed=seed, created=time.time())
            if not video.exists():
                commit(temporary, video)
        take = self._take(video)
        try:
            take.set_mask(mask)
        except ClipError as error:
            raise ClipError(f"{error} The take itself is kept.") from error
        return take

    def rank_by(self, model: RewardModel, progress: Progress = silent) -> Leaderboard:
        """Score each take that this model has not scored, so that all are judged alike."""
        takes = self._takes()
        for take, step in with_progress(takes, progress):
            take.score(model, step)
        if self.folder.is_dir():
            self._write("ranked-by", model=model.name, fingerprint=model.fingerprint)
        return self._leaderboard(takes)

    def choose(self, take_id: str | None) -> None:
        """Overrule the ranking, or with None go back to it."""
        if take_id is not None and take_id not in (take.id for take in self._takes()):
            raise VigorError("That take is no longer in the shot's folder. Pick another.")
        if self.folder.is_dir():
            self._write("choice", take=take_id)

    def set_goal(self, goal: Goal) -> None:
        if self.folder.is_dir() and goal != Goal(**self._read("goal")):
            self._write("goal", **asdict(goal))

    def leaderboard(self) -> Leaderboard:
        return self._leaderboard(self._takes())

    def _leaderboard(self, takes: list[Take]) -> Leaderboard:
        ranked_by, choice = self._read("ranked-by"), self._read("choice").get("take")
        ranking = Ranking("", **ranked_by) if ranked_by else None
        scores = {take.id: score for take in takes if ranking and (score := take.score_in(ranking))}
        goal = Goal(**self._read("goal"))

        def place(take: Take) -> tuple[bool, float, float]:
            if (score := scores.get(take.id)) is None:
                return True, 1.0, take.created
            return not (goal.stops and passes(score, goal.good_enough)), -score.reward, take.created

        choice = choice if any(take.id == choice for take in takes) else None
        return Leaderboard(tuple(sorted(takes, key=place)), scores, ranking, choice, goal)

    def _takes(self) -> list[Take]:
        return [self._take(video) for video in sorted(self.folder.glob("take-*.mp4"))]

    def _take(self, video: Path) -> Take:
        record = self._read(video.stem)
        return Take(video, ScoreStore(self.folder / "scores"), record.get("seed"), record.get("created", 0.0))

    def _read(self, name: str) -> dict[str, Any]:
        return FORMAT.read(self.folder / f"{name}.json") or {}

    def _write(self, name: str, **record: Any) -> None:
        FORMAT.write(self.folder / f"{name}.json", **record)
