"""Preference pairs: the best and the worst clip of each prompt (section 5.1)."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from textwrap import shorten
from typing import Any

from ..reward.score import Score
from ..store.candidates import CandidateStore
from ..store.entries import Entry, Prompt
from ..store.rankings import Ranking
from ..util.errors import VigorError
from ..util.files import AnyPath, file_name_for, short_hash
from ..util.progress import Progress, silent, with_progress
from ..util.records import Format
from ..util.words import counted
from .split import held_out_prompts
from .trials import GenerationCost, trials_among
from .winners import chosen_ranking, may_win

FORMAT = Format(1)
_EXAMPLES = 3
_Scored = tuple[Entry, Score]


class _NoPair(Exception):
    """Why a prompt gives no pair."""


@dataclass(frozen=True)
class PairRules:
    min_gap: float = 0.05
    """Re-encoding moves the reward of nine clips in ten by 0.02 or less, so a smaller gap says little."""
    min_winner: float = 0.25
    """Live, consistent footage gets at least 0.3. This leaves room for a generator's slight drift, and no more."""
    held_out: float = 0.1
    split: int = 0
    """The seed that chooses the held-out prompts."""

    def __post_init__(self) -> None:
        if not (0 <= self.min_gap <= 1 and 0 <= self.min_winner <= 1 and 0 <= self.held_out < 1):
            raise VigorError("min_gap and min_winner run from 0 to 1, and held_out from 0 to below 1.")


@dataclass(frozen=True)
class Pair:
    """The ids of a prompt and of two of its entries."""

    prompt: str
    winner: str
    loser: str
    winner_reward: float
    loser_reward: float


@dataclass(frozen=True)
class Pairs:
    store: CandidateStore
    score: str
    rules: PairRules
    training: tuple[Pair, ...]
    held_out: tuple[Pair, ...]
    held_out_prompts: tuple[str, ...]
    """Also those that gave no pair, so that a comparison is not only of prompts on which the seeds differed."""
    dropped: Mapping[str, int]
    unlike: int
    """How many clips did not compete, since their prompt's pair comes from other settings."""
    examples: Mapping[str, list[str]] = field(default_factory=dict, compare=False)
    """The first few prompts that were dropped for each reason. They are not saved."""

    @property
    def path(self) -> Path:
        """Named by the content, so that a training run's pairs never change under it."""
        name = f"{file_name_for(self.score)}-{short_hash(self._record())[:8]}.json"
        return self.store.folder / "pairs" / name

    def entries(self, pair: Pair) -> tuple[Entry, Entry]:
        winner, loser = (self.store.entry(pair.prompt, name) for name in (pair.winner, pair.loser))
        if winner is None or loser is None:
            raise VigorError(
                f"A video of '{self.store.prompt(pair.prompt).title[:60]}' is no longer in the store. Generate it "
                f"again, or delete that prompt's folder, '{self.store.folder_of(pair.prompt)}'."
            )
        return winner, loser

    def without_deleted_prompts(self) -> "Pairs":
        """For a run that goes on after some prompts' folders were removed."""
        there = set(self.store.prompt_ids())
        training, held_out = (tuple(p for p in side if p.prompt in there) for side in (self.training, self.held_out))
        return replace(self, training=training, held_out=held_out)

    def prompts_for_comparison(self) -> tuple[Prompt, ...]:
        return tuple(map(self.store.prompt, self.held_out_prompts))

    def summary(self) -> str:
        lines = [
            f"{counted(len(self.training), 'pair')} to train on and {len(self.held_out)} held out, by '{self.score}'."
        ]
        lines += [f"Dropped {count}: {reason}.{self._such_as(reason)}" for reason, count in self.dropped.items()]
        if self.unlike:
            lines.append(f"Left out {self.unlike} videos made with another size or other settings than their rivals.")
        if not self.training:
            lines.append("Generate more seeds or prompts, or lower min_gap or min_winner.")
        return "\n".join(lines)

    def save(self) -> None:
        FORMAT.write(self.path, **self._record())

    def _record(self) -> dict[str, Any]:
        return {key: value for key, value in asdict(self).items() if key not in ("store", "examples")}

    def _such_as(self, reason: str) -> str:
        texts = [f"'{shorten(text, 50, placeholder='...')}'" for text in self.examples.get(reason, [])]
        return f" {', '.join(texts)}{', and more' if self.dropped[reason] > len(texts) else ''}." if texts else ""

    @classmethod
    def load(cls, path: AnyPath) -> "Pairs":
        """`path` is a file in a store's `pairs` folder, or a store that has only one."""
        if (path := Path(path)).is_dir():
            files = sorted(path.glob("pairs/[!.]*.json"))
            if len(files) != 1:
                names = "".join(f"\n{file}" for file in files)
                raise VigorError(f"'{path}' has {len(files)} sets of pairs. Name one that `vigor pairs` wrote.{names}")
            path = files[0]
        record = FORMAT.read(path) if (path.absolute().parent.name, path.suffix) == ("pairs", ".json") else None
        if record is None:
            raise VigorError(f"'{path}' is not a file of pairs. Name one that `vigor pairs` wrote, in its store.")
        training, held_out = (tuple(Pair(**pair) for pair in record[side]) for side in ("training", "held_out"))
        store, rules = CandidateStore(path.absolute().parents[1]), PairRules(**record["rules"])
        store.check_exists()
        prompts = tuple(record["held_out_prompts"])
        return cls(store, record["score"], rules, training, held_out, prompts, record["dropped"], record["unlike"])


def build_pairs(
    store: CandidateStore, score: str = "", rules: PairRules = PairRules(), progress: Progress = silent
) -> Pairs:
    """Choose, split and save. `score` may be left out if the store has only one."""
    prompt_ids, ranking = store.prompt_ids(), chosen_ranking(store, score.strip(), progress)
    pairs, prompts, winners, unlike = {}, {}, {}, 0
    dropped: dict[str, list[str]] = defaultdict(list)
    for prompt_id, step in with_progress(prompt_ids, progress):
        prompts[prompt_id] = store.prompt(prompt_id)
        try:
            rivals, others = _rivals(store.entries(prompt_id), ranking)
            unlike += others
            pairs[prompt_id] = _choose(rivals, rules, step)
        except _NoPair as reason:
            dropped[str(reason)].append(prompts[prompt_id].title)
        else:
            winners[prompt_id] = GenerationCost.of(rivals[0][0])
    for prompt_id in trials_among(winners):
        del pairs[prompt_id]
        trial = prompts.pop(prompt_id).title
        dropped["only a trial, with much smaller videos or fewer steps than the rest"].append(trial)
    paired = {prompts[prompt_id] for prompt_id in pairs}
    held = held_out_prompts(store, [paired, set(prompts.values()) - paired], rules.held_out, rules.split)
    training, held_out = (tuple(p for p in pairs.values() if (prompts[p.prompt] in held) == side) for side in (0, 1))
    held_prompts = tuple(prompt_id for prompt_id, prompt in prompts.items() if prompt in held)
    counts = {reason: len(own) for reason, own in sorted(dropped.items(), key=lambda item: -len(item[1]))}
    examples = {reason: own[:_EXAMPLES] for reason, own in dropped.items()}
    built = Pairs(store, ranking.name, rules, training, held_out, held_prompts, counts, unlike, examples)
    built.save()
    return built


def _rivals(entries: list[Entry], ranking: Ranking) -> tuple[list[_Scored], int]:
    """The clips that compete, best first, and how many were made unlike them.

    Rivals must share a sample of noise, and differ only by chance, or training would learn the step count. Clips that
    the user added compete with any. Of several groups, one of full size goes before a small trial.
    """
    scored = [(entry, score) for entry in entries if (score := entry.score_in(ranking))]
    judged = [(entry, score) for entry, score in scored if score.status not in ("unscorable", "unreadable")]
    usable = [(entry, score) for entry, score in judged if entry.is_trainable]

    def rivals_of(first: Entry) -> list[_Scored]:
        return [
            (entry, score)
            for entry, score in usable
            if (entry.origin.family, entry.latent_shape) == (first.origin.family, first.latent_shape)
            and (not entry.origin.details or entry.origin.batch == first.origin.batch)
        ]

    # Entries come oldest first, and `max` takes the first of equals, so the newest settings win a tie.
    kinds = {(entry.origin.batch, entry.origin.family, str(entry.latent_shape)): entry for entry, _ in usable[::-1]}
    group = max(
        map(rivals_of, kinds.values()),
        key=lambda each: (len(each) > 1, math.prod(each[0][0].latent_shape or ()), len(each)),
        default=[],
    )
    for clips, reason in (
        (entries, "fewer than two videos"),
        (scored, "fewer than two videos have this score"),
        (judged, "fewer than two videos could be judged"),
        (usable, "fewer than two videos have a latent and conditioning"),
        (group, "no two videos have the same size and settings"),
    ):
        if len(clips) < 2:
            raise _NoPair(reason)
    return sorted(group, key=lambda item: -item[1].reward), len(usable) - len(group)


def _choose(ranked: list[_Scored], rules: PairRules, progress: Progress) -> Pair:
    fit = next((item for item in ranked if may_win(*item, progress)), None)
    if fit is None:
        raise _NoPair("every video is a still picture, broken, or of unknown consistency")
    (winner, best), (loser, worst) = fit, ranked[-1]
    if best.reward < rules.min_winner:
        raise _NoPair(f"the winner's reward is below {rules.min_winner:g}")
    if best.reward == worst.reward:
        raise _NoPair("a tie" if ranked[0][1].reward == best.reward else "only videos that may not win score higher")
    if best.reward - worst.reward < rules.min_gap:
        raise _NoPair(f"the gap is below {rules.min_gap:g}")
    return Pair(winner.prompt_id, winner.id, loser.id, best.reward, worst.reward)
