"""Which prompts are held out from training."""

from collections.abc import Collection

from ..store.candidates import CandidateStore
from ..util.files import short_hash
from ..util.records import Format

FORMAT = Format(1)


def held_out_texts(store: CandidateStore, groups: list[Collection[str]], share: float, seed: int) -> set[str]:
    """Hold out this share of each group of prompts' texts, and of two or more at least one.

    The split is saved, and a prompt keeps its side as the store grows. Otherwise a comparison could use a prompt that
    an earlier LoRA was trained on. It goes by text, so that two start images for one text fall on the same side.
    """
    path = store.folder / "splits" / f"seed {seed}, share {share:g}.json"
    with store.lock():
        saved = FORMAT.read(path) or {"held_out": [], "training": []}
        held, training = set(saved["held_out"]), set(saved["training"])
        for group in map(set, groups):
            new = sorted(group - held - training, key=lambda text: short_hash(seed, text))
            wanted = min(max(round(share * len(group)), share > 0), len(group) - 1)
            count = max(wanted - len(held & group), 0)
            held.update(new[:count])
            training.update(new[count:])
        FORMAT.write(path, held_out=sorted(held), training=sorted(training))
    return held
