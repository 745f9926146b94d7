"""What the panels in `web/` are sent."""

import hashlib
import math
from typing import Any

from ..vigor_core.drawing.overlays import WORST_ERROR
from ..vigor_core.drawing.sheets import sheets
from ..vigor_core.files import write_whole
from ..vigor_core.reward.pointwise import Inspection
from ..vigor_core.reward.score import STATUS_IN_WORDS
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
            **{kind: _temporary_picture(data) for kind, data in sheets(worst, columns=1).items()},
        }
    return panel


def panel_ui(panels: list[dict[str, Any]]) -> dict[str, Any]:
    """The `ui` of a node. Old pictures are cleared here, so that a long session does not fill the disk."""
    files = sorted((folder_of("temp") / "vigor").glob("*.jpg"), key=lambda file: -file.stat().st_mtime)
    for file in files[max(_MOST_PICTURE_FILES, 2 * len(panels)) :]:
        file.unlink(missing_ok=True)
    return {"vigor_scores": panels}


def scored(name: str, inspection: Inspection, *more: Any) -> Any:
    """The result of a node whose outputs begin with `score_outputs()`."""
    score = inspection.score
    error = math.inf if score.error_px is None else score.error_px
    return io.NodeOutput(
        score, score.reward, error, score.summary(), *more, ui=panel_ui([score_panel(name, inspection)])
    )


def _temporary_picture(data: bytes) -> dict[str, str]:
    path = folder_of("temp") / "vigor" / f"{hashlib.sha256(data).hexdigest()[:20]}.jpg"
    write_whole(path, data)
    return view_of("temp", path)
