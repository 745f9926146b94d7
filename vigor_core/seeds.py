"""Seeds for candidates."""

import hashlib


def candidate_seeds(seed: int, count: int) -> list[int]:
    """The seed itself, then hashes of it. A longer list begins with the shorter one.

    Counting up would not do: ComfyUI's causal sampler shares noise between neighbouring seeds, and the lists for
    seeds 1 and 2 would overlap. The hashes have 48 bits, which a browser holds exactly.
    """
    digests = (hashlib.blake2b(f"{seed}/{index}".encode(), digest_size=6).digest() for index in range(1, count))
    return [seed, *(int.from_bytes(digest, "big") for digest in digests)]
