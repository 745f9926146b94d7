"""What a search found, in a form that can replay it."""

import json
import re

from ..util.errors import VigorError
from .beam import Beam


def report(beam: Beam) -> str:
    """JSON about the beam's first path. Its `seed_path` gives the same clip without searching."""
    path = beam.paths[0]
    return json.dumps(
        {
            "seed_path": " ".join(map(str, path.seeds)),
            "reward": path.reward if path.windows else None,
            "scored_blocks": path.scored_blocks,
            "blocks": path.blocks,
            "candidates": len(beam.tree),
            "model": beam.model,
        },
        indent=2,
    )


def read_seed_path(text: str) -> list[int]:
    """Seeds between spaces or commas, or a whole report."""
    quoted = re.search(r'"seed_path"\s*:\s*"([^"]*)"', text)
    words = re.findall(r"[^\s,;\[\]\"']+", quoted[1] if quoted else text)
    for word in words:
        if not re.fullmatch(r"[0-9]{1,20}", word) or int(word) >= 2**64:
            raise VigorError(
                f"'{word[:30]}' in the seed path is not a seed. Paste the report or the seed path from Finish."
            )
    return list(map(int, words))
