"""What a LoRA's file says of the prompts that it learnt from."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..preference.pairs import Pairs
from ..util.errors import VigorError
from ..util.files import short_hash
from ..util.records import Format
from ..util.tensor_files import read_header

FORMAT = Format(1)


def prompt_hash(text: str) -> str:
    """A LoRA that is passed on must not give its prompts away."""
    return short_hash(text)[:10]


def hashes_of_training_prompts(pairs: Pairs) -> set[str]:
    there = pairs.without_deleted_prompts().training
    return {prompt_hash(pairs.store.prompt(pair.prompt).scene) for pair in there}


def record_in(metadata: Mapping[str, str]) -> dict[str, Any]:
    """Empty for a LoRA of another trainer."""
    return FORMAT.decode(metadata["vigor"], Path("loras", "the LoRA")) if "vigor" in metadata else {}


def record_of(lora: Path) -> dict[str, Any]:
    if lora.suffix.lower() != ".safetensors":
        return {}
    return record_in(read_header(lora).metadata)


def rank_of(lora: Path) -> int:
    return max((shape[0] for name, shape in read_header(lora).shapes.items() if "lora_A" in name), default=0)


def trained_hashes(record: Mapping[str, Any], stores: Iterable[Path]) -> set[str]:
    """Of a LoRA's prompts. One from an earlier release names only its file of pairs, sought in these stores."""
    hashes = set(record.get("prompts", ()))
    for store in stores if "pairs" in record and "prompts" not in record else ():
        with suppress(VigorError):
            hashes |= hashes_of_training_prompts(Pairs.load(store / "pairs" / Path(record["pairs"]).name))
    return hashes
