"""A review is a scored clip that the viewer can ask for by an id. No request ever names a path."""

import uuid
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...vigor_core.drawing.fault_video import FaultOverlay
from ...vigor_core.reward.marks import Marks
from ...vigor_core.reward.protocol import Inspection
from ...vigor_core.reward.score import Score
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.files import atomic_write, commit, short_hash, temp_file
from ...vigor_core.util.progress import Progress, silent
from ...vigor_core.util.records import Format
from ...vigor_core.video.clip import Clip
from ...vigor_core.video.containers import VideoFile
from ...vigor_core.video.encode import write_drawn
from ...vigor_core.video.sources import Excerpt
from ..host.cache import cache_folder, mark_used

_FORMAT = Format(1)
_LONG_SIDE, _CRF = 1280, 21
_GONE = "This video is no longer kept. Run the workflow again."


@dataclass(frozen=True)
class Review:
    clip: Clip
    score: Score
    id: str | None = None
    """None if the clip could not be read."""
    marks_file: Path | None = None

    @property
    def marks(self) -> Marks | None:
        return Marks.read(self.marks_file) if self.marks_file else None

    def video(self, overlay: bool, progress: Progress = silent) -> Path:
        """An MP4 that any browser plays, with one frame for each of the clip's at a steady rate. It is made once."""
        path = _file(self.id, "overlay.mp4" if overlay else "plain.mp4")
        if not path.exists():
            drawing = FaultOverlay.of(self.clip, self.score, self.marks, progress) if overlay else None
            draw = drawing.draw if drawing else lambda _, rgb: rgb
            with temp_file(path.parent, ".mp4") as temporary:
                write_drawn(temporary, self.clip, draw, _LONG_SIDE, progress, crf=_CRF, preset="ultrafast")
                commit(temporary, path)
        mark_used(path)
        return path


def review_from_inspection(clip: Clip, found: Inspection, progress: Progress) -> Review:
    marks_file = None
    if found.marks:
        atomic_write(marks_file := _file(uuid.uuid4().hex, "marks.npz"), found.marks.encode())
    return review_from_score(clip, found.score, marks_file, progress)


def review_from_score(clip: Clip, score: Score, marks_file: Path | None = None, progress: Progress = silent) -> Review:
    """Frames in memory are encoded now, since they will be gone when the viewer asks."""
    if score.status == "unreadable":
        return Review(clip, score)
    record: dict[str, Any] = {"name": clip.name, "score": score.as_dict(), "marks": marks_file and str(marks_file)}
    if clip.path is None:
        made = Review(clip, score, uuid.uuid4().hex[:16], marks_file)
        record["source"] = {"path": str(made.video(False, progress))}
    else:
        record["source"] = _describe(clip)
        made = Review(clip, score, short_hash(record), marks_file)
    if not (file := _file(made.id, "json")).exists():
        _FORMAT.write(file, **record)
    mark_used(file, marks_file)
    return made


def open_review(review_id: str) -> Review:
    if (record := _FORMAT.read(file := _file(review_id, "json"))) is None:
        raise VigorError(_GONE)
    marks_file = Path(record["marks"]) if record["marks"] else None
    clip = replace(_reopen(record["source"]), name=record["name"])
    mark_used(file, marks_file, clip.path)
    return Review(clip, Score.from_dict(record["score"]), review_id, marks_file)


def _file(name: str | None, kind: str) -> Path:
    return cache_folder() / "reviews" / f"{name}.{kind}"


def _describe(clip: Clip) -> dict[str, Any]:
    if clip.part_of and isinstance(part := clip.source, Excerpt):
        return {"whole": _describe(clip.part_of), "frames": [part.frames.start, part.frames.stop], "time": part.time}
    trim = [clip.source.start, clip.source.duration] if isinstance(clip.source, VideoFile) else None
    return {"path": str(clip.path), "trim": trim, "stamp": _stamp(Path(str(clip.path)))}


def _reopen(source: dict[str, Any]) -> Clip:
    if "whole" in source:
        return _reopen(source["whole"]).excerpt(range(*source["frames"]), source["time"], "")
    path = Path(source["path"])
    if "stamp" not in source and not path.exists():
        raise VigorError(_GONE)
    if "stamp" in source and _stamp(path) != source["stamp"]:
        raise VigorError(f"'{path.name}' was moved, changed or deleted after it was scored. Run the workflow again.")
    return Clip(VideoFile(path, *source["trim"]) if source.get("trim") else path)


def _stamp(path: Path) -> list[int] | None:
    try:
        return [path.stat().st_size, path.stat().st_mtime_ns]
    except OSError:
        return None
