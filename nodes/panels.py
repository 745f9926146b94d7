"""What the panels in `web/` are sent."""

import math
from dataclasses import asdict
from typing import Any

from ..vigor_core.drawing.overlays import WORST_ERROR, WORST_SET_ERROR
from ..vigor_core.drawing.sheets import KINDS, sheets
from ..vigor_core.reward.protocol import Inspection
from ..vigor_core.reward.score import Score
from ..vigor_core.search.beam import Beam, Candidate
from .host.api import io
from .host.pictures import showing, temporary_picture


def headline(score: Score) -> dict[str, Any]:
    """What every panel shows of a score."""
    figures = {key: getattr(score, key) for key in ("reward", "status", "message", "consistency", "moves", "still")}
    return {**figures, "label": score.label, "words": score.message or score.reason}


def score_panel(name: str, inspection: Inspection) -> dict[str, Any]:
    score, worst = inspection.score, inspection.worst
    panel = {**score.as_dict(), **headline(score), "name": name, "break_words": [str(found) for found in score.breaks]}
    if worst is not None and inspection.evidence is not None:
        window = worst.geometry.window
        panel["pictures"] = {
            "size": window.size,
            "worst_error": WORST_ERROR,
            "worst_set_error": WORST_SET_ERROR,
            "frames": [{"frame": frame.index, "time": frame.time} for frame in window.key_frames],
            **{kind: temporary_picture(data) for kind, data in sheets(worst, inspection.evidence, columns=1).items()},
        }
    return panel


def panel_ui(panels: list[dict[str, Any]]) -> dict[str, Any]:
    showing(panel["pictures"][kind] for panel in panels if "pictures" in panel for kind in KINDS)
    return {"vigor_scores": panels}


def scored(name: str, inspection: Inspection, *more: Any) -> Any:
    """The result of a node whose outputs begin with `score_outputs()`."""
    score = inspection.score
    error = math.inf if score.error_px is None else score.error_px
    return io.NodeOutput(
        score, score.reward, error, score.summary(), *more, ui=panel_ui([score_panel(name, inspection)])
    )


def tree_node(candidate: Candidate) -> dict[str, Any]:
    picture = temporary_picture(candidate.thumbnail)
    return {**asdict(candidate), "seed": str(candidate.seed), "thumbnail": picture}


def tree_panel(beam: Beam) -> dict[str, Any]:
    """`paths` names the scored candidate that each of the beam's paths is, or comes from."""
    candidates = list(map(tree_node, beam.tree))
    showing(candidate["thumbnail"] for candidate in candidates)
    paths = [path.id_at(path.scored_blocks) for path in beam.paths]
    return {"blocks": beam.generator.layout.blocks, "candidates": candidates, "paths": paths}
