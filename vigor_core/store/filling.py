"""Generate candidates into a store, and score them."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from filelock import Timeout

from ..reward.protocol import RewardModel
from ..util.errors import ClipError, VigorError
from ..util.files import remove_stale_temp_files
from ..util.progress import Progress, silent, sub_progress
from ..util.threads import map_in_threads
from ..util.words import counted
from .candidates import CandidateStore
from .entries import Entry, Generated, Origin, Prompt, entry_id
from .rankings import Ranking

Prepare = Callable[[Prompt, Sequence[int]], Callable[[int], Generated]]
"""Does what a prompt's missing seeds share, such as encoding its text, and gives the function that generates one."""

_FAILED_PROMPTS_IN_A_ROW, _NAMED = 3, 5


@dataclass
class Tally:
    score_name: str
    generated: int = 0
    found: int = 0
    failed: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        failures = f" {len(self.failed)} failed, such as {self.failed[0]}" if self.failed else ""
        return f"Generated {self.generated}; {self.found} were there already. Score: {self.score_name}.{failures}"


def fill_store(
    store: CandidateStore,
    prompts: Sequence[Prompt],
    seeds: Sequence[int],
    origin: Origin,
    prepare: Prepare,
    model: RewardModel,
    progress: Progress = silent,
) -> Tally:
    """Make sure that the store holds a scored clip for each prompt and seed. Only what is missing is generated."""
    tally, done, failures = Tally(ranking_for_new_clips(store, model, sub_progress(progress, 0, 0)).name), 0.0, 0

    def waiting() -> None:
        progress(done)

    def is_there(prompt: Prompt, seed: int) -> bool:
        entry = store.entry(prompt.id, entry_id(origin, seed))
        return entry is not None and _is_complete(entry, model, sub_progress(progress, done, done))

    for prompt in _claimed(store, prompts, waiting):
        remove_stale_temp_files(store.folder_of(prompt.id))
        missing, generate, failures = [seed for seed in seeds if not is_there(prompt, seed)], None, failures + 1
        for seed in seeds:
            # A new clip also restores the conditioning that it shares with the others.
            if seed not in missing or (generate and is_there(prompt, seed)):
                store.add_prompt(prompt)  # Its record may have been removed.
                tally.found, failures = tally.found + 1, 0
            else:
                try:
                    generate = generate or prepare(prompt, missing)
                    start, made = time.monotonic(), generate(seed)
                    entry = store.add(
                        prompt, origin, seed, replace(made, seconds=made.seconds or time.monotonic() - start)
                    )
                    entry.score(model, sub_progress(progress, done, done))
                    tally.generated, failures = tally.generated + 1, 0
                except ClipError as error:  # One clip of NaN must not end the night's work.
                    tally.failed.append(f"seed {seed} of '{prompt.title[:60]}': {error}")
            done += 1 / (len(prompts) * len(seeds))
            progress(min(done, 1.0))
        if failures == min(_FAILED_PROMPTS_IN_A_ROW, len(prompts)):
            raise VigorError(f"The model gives no usable videos. It failed on {tally.failed[-1]}")
    return tally


def other_prompts(store: CandidateStore, prompts: Sequence[Prompt]) -> str:
    """A remark on those that the store holds besides these, since its pairs are built from all."""
    if not (others := sorted(set(store.prompt_ids()) - {prompt.id for prompt in prompts})):
        return ""
    first = "; ".join(f"'{store.prompt(each).title[:60]}' in prompts/{each}" for each in others[:_NAMED])
    return (
        f"The store also holds {counted(len(others), 'earlier prompt')}, which Build Pairs uses too: {first}"
        f"{'; and more' if len(others) > _NAMED else ''}. To drop one, delete its folder in the store."
    )


def _claimed(store: CandidateStore, prompts: Sequence[Prompt], waiting: Callable[[], None]) -> Iterator[Prompt]:
    """Each prompt, locked while it is in hand. Those that another process holds come round again."""
    while prompts:
        busy = []
        for prompt in prompts:
            lock = store.lock(prompt.id)
            with suppress(Timeout):
                lock.acquire(blocking=False)
            if not lock.is_locked:
                busy.append(prompt)
                continue
            try:
                yield prompt
            finally:
                lock.release()
        if prompts := busy:
            waiting()
            time.sleep(0.5)


def _is_complete(entry: Entry, model: RewardModel, progress: Progress) -> bool:
    """Whether all its files are there and can be read. It is scored on the way, if it was not."""
    return entry.video.exists() and not entry.has_lost_tensors and entry.score(model, progress).status != "unreadable"


def ranking_for_new_clips(store: CandidateStore, model: RewardModel, progress: Progress = silent) -> Ranking:
    """The model's ranking. If the store has it from an earlier release, all its clips are first scored again."""
    rankings = store.rankings().values()
    is_new = all(each.fingerprint != model.fingerprint for each in rankings)
    if is_new and any(each.is_succeeded_by(model) for each in rankings):
        rescore_store(store, model, progress=progress)
    return store.add_ranking_by(model)


def rescore_store(
    store: CandidateStore, model: RewardModel, name: str = "", progress: Progress = silent
) -> tuple[str, int]:
    """Give each video that lacks it this model's score. Returns the score's name, and how many were scored."""
    prompt_ids, ranking = store.prompt_ids(), store.ranking_for(model, name.strip())

    def work(prompt_id: str, step: Progress) -> int:
        videos = [entry for entry in store.entries(prompt_id) if entry.video.exists()]
        unscored = [entry for entry in videos if not (score := entry.score_in(ranking)) or score.status == "unreadable"]
        return len([entry.score(model, sub_progress(step, 0, 0)) for entry in unscored])

    count = sum(map_in_threads(work, prompt_ids, model.threads, progress))
    # Named last, so that a Cancel leaves no ranking that covers only some of the clips.
    return store.add_ranking_by(model, name.strip()).name, count
