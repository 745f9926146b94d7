"""What a search found, in a form that can replay it."""

import json
import re
from collections.abc import Sequence

from ..util.errors import VigorError
from .beam import Beam


def report(beam: Beam) -> str:
    """JSON about the beam's first path. Its `seed_path` gives the same clip without searching."""
    path = beam.paths[0]
    found = {
        "seed_path": seed_path_text(path.seeds),
        "reward": path.reward if path.windows else None,
        "scored_blocks": path.scored_blocks,
        "blocks": path.blocks,
        "candidates": len([candidate for candidate in beam.tree if candidate.reward is not None]),
        "model": beam.model,
    }
    return json.dumps({"warning": warning, **found} if (warning := unjudged_warning(beam)) else found, indent=2)


def unjudged_warning(beam: Beam) -> str:
    """Why the search's choice means nothing, or an empty text if it does."""
    scored = [candidate for candidate in beam.tree if candidate.reward is not None]
    if len(scored) < 2 or any(candidate.judged for candidate in scored):
        return ""
    return (
        f"VIGOR could not choose: it could not judge the set in any of the {len(scored)} tries, so the result is no "
        "better than a plain video. Pick by eye, or leave the subjects out with a subject finder."
    )


def seed_path_text(seeds: Sequence[int]) -> str:
    return " ".join(map(str, seeds))


def read_seed_path(text: str) -> list[int]:
    """Seeds between spaces or commas, or a whole report."""
    quoted = re.search(r'"seed_path"\s*:\s*"([^"]*)"', text)
    words = re.findall(r"[^\s,;\[\]\"']+", quoted[1] if quoted else text)
    for word in words:
        if not re.fullmatch(r"[0-9]{1,20}", word) or int(word) >= 2**64:
            raise VigorError(
                f"'{word[:30]}' in the seed path is not a seed. Paste a search's report, or only its seed path."
            )
    return list(map(int, words))
