"""Which prompts are held out from training."""

from collections.abc import Collection

from ..store.candidates import CandidateStore
from ..store.entries import Prompt
from ..util.files import short_hash
from ..util.records import Format

FORMAT = Format(1)


def held_out_prompts(store: CandidateStore, groups: list[Collection[Prompt]], share: float, seed: int) -> set[Prompt]:
    """Hold out this share of each group's scenes, and of two or more at least one.

    The split is saved, and a prompt keeps its side as the store grows. Otherwise a comparison could use a prompt that
    an earlier LoRA was trained on. A new start image joins its text, if that has a side already.
    """
    path = store.folder / "splits" / f"seed {seed}, share {share:g}.json"
    with store.lock():
        saved = FORMAT.read(path) or {"held_out": [], "training": []}
        held, training = set(saved["held_out"]), set(saved["training"])
        prompts = [prompt for group in groups for prompt in group]
        placed = held | training
        training |= {prompt.scene for prompt in prompts if prompt.text in training} - placed
        held |= {prompt.scene for prompt in prompts if prompt.text in held} - placed - training
        seen: set[str] = set()
        for own in groups:
            group = {prompt.scene for prompt in own} - seen
            seen |= group
            new = sorted(group - held - training, key=lambda scene: short_hash(seed, scene))
            wanted = min(max(round(share * len(group)), share > 0), len(group) - 1)
            count = max(wanted - len(held & group), 0)
            held.update(new[:count])
            training.update(new[count:])
        FORMAT.write(path, held_out=sorted(held), training=sorted(training))
    return {prompt for prompt in prompts if prompt.scene in held}
