"""Generate candidates into a store, and score them."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache

from filelock import Timeout

from ..errors import ClipError, VigorError
from ..files import sweep
from ..progress import Progress, portion, silent
from ..reward.batch import for_each_clip, threads_for
from ..reward.models import RewardModel, score_stored
from ..reward.rules import supersedes
from .prompts import Prompt
from .store import CandidateStore, Entry, Generated, Origin, entry_id

Prepare = Callable[[Prompt], Callable[[int], Generated]]
"""Does what a prompt's seeds share, such as encoding its text, and gives the function that generates one seed."""

_FAILED_PROMPTS_IN_A_ROW = 3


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
    tally, done, failures = Tally(up_to_date(store, model, portion(progress, 0, 0))), 0.0, 0

    def waiting() -> None:
        progress(done)

    for prompt in _claimed(store, prompts, waiting):
        sweep(store.folder_of(prompt.id))
        generator, failures = cache(prepare), failures + 1
        for seed in seeds:
            if entry := store.entry(prompt.id, entry_id(origin, seed)):
                tally.found += 1
            else:
                try:
                    generate, start = generator(prompt), time.monotonic()
                    made = generate(seed)
                    entry = store.add(prompt, origin, seed, replace(made, seconds=time.monotonic() - start))
                    tally.generated += 1
                except ClipError as error:  # One clip of NaN must not end the night's work.
                    tally.failed.append(f"seed {seed} of '{prompt.text[:40]}': {error}")
            if entry:
                failures = 0
                score_entry(entry, model, tally.score_name, portion(progress, done, done))
            done += 1 / (len(prompts) * len(seeds))
            progress(min(done, 1.0))
        if failures == min(_FAILED_PROMPTS_IN_A_ROW, len(prompts)):
            raise VigorError(f"The model gives no usable clips. It failed on {tally.failed[-1]}")
    return tally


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


def score_entry(entry: Entry, model: RewardModel, name: str, progress: Progress = silent) -> bool:
    """Score the stored video, so that a later score sees the same pixels. False if it has this score already."""
    known = entry.score(name)
    if known and not known["message"]:
        return False
    entry.put_score(name, score_stored(model, entry.video, progress))
    return True


def up_to_date(store: CandidateStore, model: RewardModel, progress: Progress = silent) -> str:
    """The name of the model's score. A store that has that score under older rules first gets it anew."""
    if any(supersedes(model.name, stored) for stored in store.score_names().values()):
        return rescore_store(store, model, progress=progress)[0]
    return store.name_score(model.name)


def rescore_store(
    store: CandidateStore, model: RewardModel, name: str = "", progress: Progress = silent
) -> tuple[str, int]:
    """Give each entry that lacks it this model's score. Returns the score's name, and how many were scored."""
    prompt_ids = store.prompt_ids()
    name = store.name_score(
        model.name, "" if supersedes(model.name, store.score_names().get(name.strip(), "")) else name
    )

    def work(prompt_id: str, step: Progress) -> int:
        return sum(score_entry(entry, model, name, lambda _: step(0.0)) for entry in store.entries(prompt_id))

    return name, sum(for_each_clip(work, prompt_ids, threads_for(model), progress))
