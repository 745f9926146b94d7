"""Which clips of different sets share a prompt."""

import re
from collections.abc import Sequence
from dataclasses import replace

from .sets import ClipSet, Item

_VBENCH_SEED = re.compile(r"(.+)-(\d{1,2})")
_VBENCH_SEEDS = 5


def paired(sets: Sequence[ClipSet]) -> list[ClipSet]:
    """The sets, with a prompt for each clip that has only its file's name. Equal names always get the same one."""
    names = [{item.prompt for item in each.items if item.is_file_name} for each in sets]
    prompts = {name: name for own in names for name in own}
    # A name that only one set has may hold that set's name, as 07_base and 07_lora do.
    for each, own in zip(sets, names, strict=True):
        elsewhere = {_without_seed(name) for other in names if other is not own for name in other}
        lonely = (name for name in own if _without_seed(name) not in elsewhere)
        prompts |= {name: _without(name, each.name.casefold(), own) for name in lonely}
    # VBench numbers a prompt's seeds from 0. One word with more numbers than its five is a list of prompts.
    firsts = {name.removesuffix("-0") for name in prompts.values() if name.endswith("-0")}
    seeds = {name: _VBENCH_SEED.fullmatch(prompt) for name, prompt in prompts.items()}
    numbered = {name: found for name, found in seeds.items() if found and found[1] in firsts}
    if len(firsts) > 1 or all(int(found[2]) < _VBENCH_SEEDS for found in numbered.values()):
        prompts |= {name: found[1] for name, found in numbered.items()}

    def named(item: Item) -> Item:
        return replace(item, prompt=prompts[item.prompt]) if item.is_file_name else item

    return [replace(each, items=tuple(map(named, each.items))) for each in sets]


def _without_seed(name: str) -> str:
    return found[1] if (found := _VBENCH_SEED.fullmatch(name)) else name


def _without(name: str, set_name: str, others: set[str]) -> str:
    """Only at either end, and only if that does not give another file's name."""
    word = re.escape(set_name)
    rest = re.sub(rf"^{word}[_\-. ]+|[_\-. ]+{word}(?=$|-\d+$)", "", name, count=1)
    return name if rest in others else rest


def without_trained_prompts(sets: Sequence[ClipSet]) -> list[ClipSet]:
    """No set is tested on a prompt that the LoRA of any set has learnt from."""
    trained = frozenset().union(*(each.trained_on for each in sets))
    return [replace(each, items=tuple(item for item in each.items if item.prompt not in trained)) for each in sets]
