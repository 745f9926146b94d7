"""Scores as an OpenTimelineIO timeline: the clips in a row, with a marker at each break."""

from collections.abc import Sequence
from typing import Any

from ..reward.score import Score
from ..util.packages import optional_imports
from ..video.clip import Clip

_VERDICT_COLOURS = {"consistent": "GREEN", "flawed": "YELLOW", "broken": "RED"}
_BREAK_COLOURS = {"cut": "BLUE", "fade": "BLUE", "flash": "YELLOW"}


@optional_imports()
def markers_otio(clips: Sequence[Clip], scores: Sequence[Score], name: str = "VIGOR") -> bytes:
    """A clip that could not be read is not on the timeline, and a marker stands in its place."""
    import opentimelineio as otio

    track, position = otio.schema.Track("Videos"), otio.opentime.RationalTime()
    for clip, score in zip(clips, scores, strict=True):
        if score.status == "unreadable":
            place, words = otio.opentime.TimeRange(position), _text(score.message)
            track.markers.append(otio.schema.Marker("unreadable", place, "RED", comment=words))
        else:
            track.append(item := _item(otio, clip, score))
            position += item.duration()
    timeline = otio.schema.Timeline(name, [track])
    return str(otio.core.serialize_json_to_string(timeline)).encode()


def _item(otio: Any, clip: Clip, score: Score) -> Any:
    with clip.reading():
        fps, first, path = (clip.part_of or clip).opened().frame_rate(), clip.first_frame, clip.path

    def frames(start: int, count: int) -> Any:
        return otio.opentime.TimeRange(*(otio.opentime.RationalTime(each, fps) for each in (first + start, count)))

    media = otio.schema.ExternalReference(path.resolve().as_uri()) if path and path.is_file() else None
    item = otio.schema.Clip(_text(clip.name), media, frames(0, score.frames or len(clip.frame_times())))
    colour = _VERDICT_COLOURS.get(score.label, "WHITE")
    item.markers.append(otio.schema.Marker(score.full_label, frames(0, 1), colour, comment=score.summary()))
    for found in score.breaks:
        # By time, as an editor places the frames of a video whose rate varies.
        start, end = round(found.start * fps) + 1, round(found.end * fps)
        span = frames(end, 1) if found.kind == "cut" else frames(start, max(end - start, 1))
        item.markers.append(
            otio.schema.Marker(found.kind, span, _BREAK_COLOURS.get(found.kind, "RED"), comment=str(found))
        )
    return item


def _text(name: str) -> str:
    """A file's name may hold bytes that are no text."""
    return name.encode(errors="replace").decode()
