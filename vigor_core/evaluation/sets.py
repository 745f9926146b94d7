"""Sets of clips: the rows of a report."""

import unicodedata
import warnings
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path

from ..store.candidates import CandidateStore
from ..store.entries import Entry, Origin, Prompt, entry_id
from ..store.rankings import Ranking
from ..util.files import AnyPath
from ..video.clip import Clip, Tell, clips_at
from ..video.names import without_suffix


@dataclass(frozen=True)
class Item:
    clip: Clip
    prompt: str
    """Clips with the same value are compared with each other, and are not independent of each other."""
    seconds: float | None = None
    """How long it took to generate."""
    is_file_name: bool = False
    """Whether `prompt` is only the file's name, which may also hold a seed or the set's name."""

    @classmethod
    def of_file(cls, clip: Clip) -> "Item":
        name = unicodedata.normalize("NFC", without_suffix(Path(clip.name).name)).casefold()
        return cls(clip, name, is_file_name=True)


@dataclass(frozen=True)
class ClipSet:
    name: str
    items: tuple[Item, ...]
    chosen_by: str = ""
    """The settings of the reward that picked or steered these clips. That measure is no evidence for them."""
    series: str = ""
    budget: int | None = None
    """Sets of one series are plotted against their budgets."""
    made_by: tuple[str, ...] = ()
    """The files of the model and its LoRAs, where they are known."""
    trained_on: frozenset[str] = frozenset()
    """The prompts that one of those LoRAs has learnt from."""


def set_of_files(name: str, paths: Iterable[AnyPath], tell: Tell = warnings.warn) -> ClipSet:
    """Clips, and folders of clips. A file's name stands for its prompt."""
    clips = (clip for path in paths for clip in clips_at(path, tell=tell))
    return ClipSet(name, tuple(map(Item.of_file, clips)))


def sets_at(path: AnyPath, tell: Tell = warnings.warn) -> list[ClipSet]:
    """A clip, a folder of clips, or a candidate store, which gives one set for each thing that filled it."""
    if Path(path).is_dir() and (store := CandidateStore(Path(path))).exists:
        return sets_of_store(store)
    return [set_of_files(Path(path).resolve().name, [path], tell)]


def _item(entry: Entry, prompt: Prompt) -> Item:
    seed = "" if entry.seed is None else f", seed {entry.seed}"
    label = f"{prompt.title[:80]} [{entry.origin.label}{seed}, {entry.id[:6]}]"
    return Item(replace(entry.clip, name=label), entry.prompt_id, entry.seconds)


def _set(store: CandidateStore, origin: Origin, items: Iterable[Item]) -> ClipSet:
    details, own = origin.details, tuple(items)
    search = details.get("chosen_by", ""), details.get("series", ""), details.get("budget")
    made_by = tuple(filter(None, [origin.model, details.get("low_noise_model"), *details.get("loras", [])]))
    return ClipSet(origin.label, own, *search, made_by, store.trained_prompts(origin) & {item.prompt for item in own})


def set_of_origin(store: CandidateStore, prompts: Sequence[Prompt], seeds: Sequence[int], origin: Origin) -> ClipSet:
    """What `fill_store` was asked for. A clip that failed to generate is there as a missing file, so it is counted."""

    def item(prompt: Prompt, seed: int) -> Item:
        name = entry_id(origin, seed)
        entry = store.entry(prompt.id, name) or Entry(
            store.folder_of(prompt.id) / f"{name}.mp4", store.scores, origin, seed
        )
        return _item(replace(entry, origin=origin), prompt)

    return _set(store, origin, (item(prompt, seed) for prompt in prompts for seed in seeds))


_ByPrompt = dict[Prompt, list[Entry]]


def _batches(store: CandidateStore) -> list[tuple[Origin, _ByPrompt]]:
    """The clips of each thing that filled the store, oldest first."""
    found: dict[object, _ByPrompt] = defaultdict(lambda: defaultdict(list))
    for prompt_id in store.prompt_ids():
        prompt = store.prompt(prompt_id)
        for entry in store.entries(prompt_id):
            found[entry.origin.batch][prompt].append(entry)
    oldest = [min((own[0] for own in batch.values()), key=attrgetter("created")) for batch in found.values()]
    ordered = sorted(zip(oldest, found.values(), strict=True), key=lambda pair: pair[0].created)
    return [(entry.origin, batch) for entry, batch in ordered]


def sets_of_store(store: CandidateStore) -> list[ClipSet]:
    return [
        _set(store, origin, (_item(entry, prompt) for prompt, entries in batch.items() for entry in entries))
        for origin, batch in _batches(store)
    ]


def best_of_n(store: CandidateStore, count: int | None = None) -> list[ClipSet]:
    """Table 1's rows: each prompt's first clip, and the best of its first `count` by each of the store's scores.

    Each thing that filled the store gets its own rows, or the reward would be credited with a better model's gain.
    """
    batches, rankings, rows = _batches(store), store.rankings_in_use(), []
    for origin, batch in batches:
        rivals = {prompt: entries[:count] for prompt, entries in batch.items()}
        label, most = f"{origin.label}: " if len(batches) > 1 else "", max(map(len, rivals.values()))
        rows.append(ClipSet(f"{label}first seed", tuple(_item(own[0], prompt) for prompt, own in rivals.items())))
        for name, ranking in rankings.items():
            if winners := tuple(filter(None, (_best(prompt, own, ranking) for prompt, own in rivals.items()))):
                part = f", scored on {len(winners)} of {len(rivals)} prompts" if len(winners) < len(rivals) else ""
                rows.append(ClipSet(f"{label}best of {most} by {name}{part}", winners, ranking.model))
    return rows


def _best(prompt: Prompt, entries: list[Entry], ranking: Ranking) -> Item | None:
    """None unless all have the score."""
    rewards = [score.reward for entry in entries if (score := entry.score_in(ranking))]
    if len(rewards) < len(entries):
        return None
    seconds = sum(entry.seconds or 0 for entry in entries)
    return replace(_item(entries[rewards.index(max(rewards))], prompt), seconds=seconds or None)


def entries_in(sets: Iterable[ClipSet], store: CandidateStore) -> list[Entry]:
    videos = {item.clip.source for each in sets for item in each.items}
    return [entry for entry in store if entry.video in videos]


def distinctly_named(sets: Iterable[ClipSet]) -> list[ClipSet]:
    seen: Counter[str] = Counter()
    named = []
    for each in sets:
        seen[each.name] += 1
        named.append(each if seen[each.name] == 1 else replace(each, name=f"{each.name} ({seen[each.name]})"))
    return named
