"""The best clip of each of a store's prompts."""

from dataclasses import dataclass, replace

from ..reward.pointwise import PointwiseReward
from ..reward.score import Score
from ..store.candidates import CandidateStore
from ..store.entries import Entry
from ..store.filling import rescore_store
from ..store.rankings import Ranking
from ..util.errors import VigorError
from ..util.progress import Progress, silent, with_progress
from ..video.clip import Clip

_NAMED_LETTERS = 60


@dataclass(frozen=True)
class Winners:
    clips: tuple[Clip, ...]
    """Each has its prompt as its caption, and is named after it."""
    prompts: int
    score: str

    def summary(self) -> str:
        text = f"{len(self.clips):,} of {self.prompts:,} prompts have a winner by '{self.score}'."
        if len(self.clips) < self.prompts:
            text += " The videos of the others are missing, unscored, still pictures, broken or unknown."
        return text


def winners_of(store: CandidateStore, score: str = "", progress: Progress = silent) -> Winners:
    """`score` may be left out if the store has only one."""
    prompt_ids, ranking = store.prompt_ids(), chosen_ranking(store, score.strip(), progress)
    clips: dict[str, Clip] = {}
    for prompt_id, step in with_progress(prompt_ids, progress):
        entries = (entry for entry in store.entries(prompt_id) if entry.video.exists())
        scored = [(entry, found) for entry in entries if (found := entry.score_in(ranking)) and found.reward > 0]
        ranked = sorted(scored, key=lambda item: -item[1].reward)
        if winner := next((entry for entry, found in ranked if may_win(entry, found, step)), None):
            text = store.prompt(prompt_id).text
            words = text[:_NAMED_LETTERS].replace("/", " ").replace("\\", " ").strip()
            name = words if winner.seed is None else f"{words} seed {winner.seed}"
            name = f"{name} {prompt_id[:6]}" if name in clips else name
            clips[name] = replace(winner.clip, name=name, caption=text)
    return Winners(tuple(clips.values()), len(prompt_ids), ranking.name)


def chosen_ranking(store: CandidateStore, name: str, progress: Progress) -> Ranking:
    """One from older rules is made again, if it is the default model's. Without videos it has to do."""
    rankings = store.rankings_in_use()
    name = name or (next(iter(rankings)) if len(rankings) == 1 else "")
    if name not in store.rankings():
        cause = f"There is no score '{name}'." if name else "Name the score to go by."
        raise VigorError(f"{cause} This store has: {', '.join(rankings) or 'none, so score it first'}.")
    ranking = store.rankings()[name]
    if not ranking.has_older_rules or not any(entry.video.exists() for entry in store):
        return ranking
    if not ranking.is_succeeded_by(PointwiseReward()):
        raise VigorError(
            f"The score '{name}' is from an earlier release, whose rules rank differently. Make it again with "
            f"Rescore Store or --rescore, and the same reward model ({ranking.model})."
        )
    name, _ = rescore_store(store, PointwiseReward(), name, lambda _: progress(0.0))
    return store.rankings()[name]


def may_win(entry: Entry, score: Score, progress: Progress) -> bool:
    """A reward without a verdict cannot tell a still picture, so the classic back end is asked about that."""
    if score.verdict:
        return not score.still and score.consistency is not None and score.verdict != "broken"
    if not entry.video.exists():
        return score.status != "static"
    return not entry.score(PointwiseReward(), lambda _: progress(0.0)).still
