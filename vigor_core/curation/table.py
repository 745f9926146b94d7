"""Scores as a spreadsheet."""

from collections.abc import Sequence

from ..reward.score import Score
from ..util.spreadsheets import csv_bytes
from ..video.clip import Clip

_COLUMNS = (
    "video verdict reward consistency error_px moves still cuts breaks first_break_s frames reason status file "
    "first_frame model"
).split()


def scores_csv(clips: Sequence[Clip], scores: Sequence[Score], rejections: Sequence[str] | None = None) -> bytes:
    """One row for each clip. With `rejections` from a `Selection`, two more columns say what it kept, and why not."""
    rows = [_COLUMNS, *(_row(clip, score) for clip, score in zip(clips, scores, strict=True))]
    if rejections is not None:
        more = [("selected", "left_out_for"), *((_yes_or_no(not each), each) for each in rejections)]
        rows = [[*row, *cells] for row, cells in zip(rows, more, strict=True)]
    return csv_bytes(rows)


def _row(clip: Clip, score: Score) -> Sequence[object]:
    def rounded(value: float | None) -> float | None:
        return None if value is None else round(value, 4)

    readable, judged = score.status != "unreadable", score.verdict is not None
    cells = {
        "video": clip.name,
        "verdict": score.label,
        "reward": rounded(score.reward) if readable else None,
        "consistency": rounded(score.consistency),
        "error_px": rounded(score.error_px),
        "moves": " ".join(score.moves),
        "still": _yes_or_no(score.still) if judged else None,
        "cuts": score.cuts if judged else None,
        "breaks": len(score.breaks) if judged else None,
        "first_break_s": rounded(score.breaks[0].start) if score.breaks else None,
        "frames": score.frames,
        "reason": score.message or score.reason,
        "status": score.status,
        "file": clip.path and str(clip.path),
        "first_frame": clip.first_frame if readable else None,
        "model": score.model,
    }
    return [cells[column] for column in _COLUMNS]


def _yes_or_no(answer: bool) -> str:
    return "yes" if answer else "no"
