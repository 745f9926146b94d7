"""Seeds for candidates."""

import hashlib


def derived_seed(*parts: object) -> int:
    """A hash of 48 bits, which a browser holds exactly."""
    return int.from_bytes(hashlib.blake2b("/".join(map(str, parts)).encode(), digest_size=6).digest(), "big")


def candidate_seeds(seed: int, count: int) -> list[int]:
    """The seed itself, then hashes of it. A longer list begins with the shorter one.

    Counting up would not do: ComfyUI's causal sampler shares noise between neighbouring seeds, and the lists for
    seeds 1 and 2 would overlap.
    """
    return [seed, *(derived_seed(seed, index) for index in range(1, count))]
