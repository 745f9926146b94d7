"""What the panels in `web/` are sent."""

import hashlib
import math
from dataclasses import asdict
from typing import Any

from ..vigor_core.drawing.overlays import WORST_ERROR
from ..vigor_core.drawing.sheets import sheets
from ..vigor_core.files import write_whole
from ..vigor_core.reward.pointwise import Inspection
from ..vigor_core.reward.score import STATUS_IN_WORDS
from ..vigor_core.search.beam import Beam, Candidate
from .host.api import io
from .host.folders import folder_of, view_of

_MOST_PICTURE_FILES = 1000


def score_panel(name: str, inspection: Inspection) -> dict[str, Any]:
    score, worst = inspection.score, inspection.worst
    panel = {
        **score.as_dict(),
        "name": name,
        "words": score.message or STATUS_IN_WORDS[score.status],
        "break_words": [str(found) for found in score.breaks],
    }
    if worst is not None:
        window = worst.geometry.window
        panel["pictures"] = {
            "size": window.size,
            "worst_error": WORST_ERROR,
            "frames": [{"frame": frame.index, "time": frame.time} for frame in window.key_frames],
            **{kind: _temporary_picture("scores", data) for kind, data in sheets(worst, columns=1).items()},
        }
    return panel


def panel_ui(panels: list[dict[str, Any]]) -> dict[str, Any]:
    _forget_old_pictures("scores", max(_MOST_PICTURE_FILES, 2 * len(panels)))
    return {"vigor_scores": panels}


def scored(name: str, inspection: Inspection, *more: Any) -> Any:
    """The result of a node whose outputs begin with `score_outputs()`."""
    score = inspection.score
    error = math.inf if score.error_px is None else score.error_px
    return io.NodeOutput(
        score, score.reward, error, score.summary(), *more, ui=panel_ui([score_panel(name, inspection)])
    )


def tree_node(candidate: Candidate) -> dict[str, Any]:
    picture = _temporary_picture("search", candidate.thumbnail)
    return {**asdict(candidate), "seed": str(candidate.seed), "thumbnail": picture}


def tree_panel(beam: Beam) -> dict[str, Any]:
    """`paths` names the scored candidate that each of the beam's paths is, or comes from."""
    _forget_old_pictures("search", max(5 * _MOST_PICTURE_FILES, 2 * len(beam.tree)))
    paths = [path.id_at(path.scored_blocks) for path in beam.paths]
    return {"blocks": beam.generator.layout.blocks, "candidates": list(map(tree_node, beam.tree)), "paths": paths}


def _temporary_picture(kind: str, data: bytes) -> dict[str, str]:
    path = folder_of("temp") / "vigor" / kind / f"{hashlib.sha256(data).hexdigest()[:20]}.jpg"
    if path.exists():
        path.touch()
    else:
        write_whole(path, data)
    return view_of("temp", path)


def _forget_old_pictures(kind: str, most: int) -> None:
    """So that a long session does not fill the disk."""
    files = sorted((folder_of("temp") / "vigor" / kind).glob("*.jpg"), key=lambda file: -file.stat().st_mtime)
    for file in files[most:]:
        file.unlink(missing_ok=True)
