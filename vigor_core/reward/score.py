"""What a reward model says of a clip."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from ..geometry.moves import CameraMove
from .status import Status

Verdict = Literal["consistent", "flawed", "broken", "unknown"]
BreakKind = Literal["bends", "vanishes", "freezes", "cut", "fade", "flash", "noise"]

CONSISTENT, BROKEN = 0.85, 0.45
"""A set is consistent from the first of these on, and broken below the second."""
LEAST_REWARD = 1e-4
"""Every clip that can be scored gets at least this, so that the unscorable ones rank last."""

_BREAKS_IN_WORDS: Mapping[BreakKind, str] = {
    "bends": "the set bends {place} {span}",
    "vanishes": "details disappear {place} {span}",
    "freezes": "the picture freezes {span}",
    "cut": "there is a cut at {end:.1f} s (frame {end_frame})",
    "fade": "the picture fades out {span}",
    "flash": "there is a flash at {start:.1f} s",
    "noise": "the picture is noise {span}",
}


@dataclass(frozen=True)
class Moment:
    """One key frame, and the interval that leads to it from the one before."""

    frame: int
    time: float
    error_px: float | None
    """Eq. 4 over the pairs that end in this frame."""
    lost: float = 0.0
    """The share of corners that the better half of the picture lost in the interval."""
    fault: float = 0.0
    """The size of what is most wrong with the set in the interval. It can be a break from 1 on."""


@dataclass(frozen=True)
class Break:
    """When and where the shot breaks: somewhere between two frames, which are themselves whole."""

    kind: BreakKind
    start_frame: int
    end_frame: int
    start: float
    end: float
    box: tuple[float, float, float, float] = (0.0, 0.0, 1.0, 1.0)
    """Left, top, right and bottom, as shares of the picture without its black bars."""

    def overlaps(self, other: "Break") -> bool:
        return self.start_frame < other.end_frame and other.start_frame < self.end_frame

    def __str__(self) -> str:
        left, top, right, bottom = self.box
        row = ("top", "", "bottom")[min(int((top + bottom) * 1.5), 2)]
        column = ("left", "", "right")[min(int((left + right) * 1.5), 2)]
        wide = (right - left) * (bottom - top) > 0.35
        place = "across the picture" if wide else f"at the {f'{row} {column}'.strip() or 'centre'}"
        span = f"from {self.start:.1f} to {self.end:.1f} s"
        return _BREAKS_IN_WORDS[self.kind].format(place=place, span=span, **asdict(self))


@dataclass(frozen=True)
class Score:
    """Pixels are those of a frame whose long side is 518."""

    reward: float
    """0 to 1, higher is better. Nothing else ranks."""
    status: Status
    model: str
    """The back end, settings and rules. Scores with other texts cannot be compared."""
    error_px: float | None = None
    """Eq. 4, lower is better. None without valid pairs, and from reward models that do not compute it."""
    motion: float | None = None
    """How far the camera's move carries a typical point in one window, in pixels."""
    coverage: float | None = None
    """The share of pairs of a point and another frame that Eq. 4 could use."""
    timeline: tuple[Moment, ...] = ()
    breaks: tuple[Break, ...] = ()
    measures: Mapping[str, float] = field(default_factory=dict)
    """The reward model's other figures, by name."""
    message: str = ""
    """Why the clip is `unreadable`."""
    verdict: Verdict | None = None
    """None from reward models that do not judge the set."""
    consistency: float | None = None
    """0 to 1: how nearly the set is one rigid scene. None where that is unknown."""
    reason: str = ""
    """One sentence on the verdict."""
    moves: tuple[CameraMove, ...] = ()
    """The camera's, strongest first."""
    subject_motion: float | None = None
    """The share of the picture that moves by itself."""
    still: bool = False
    """Whether it shows no more than one picture would, frozen, slid or zoomed."""
    span: tuple[int, int] | None = None
    """The first and the last frame that were judged. Blank and fading ends lie outside."""
    frames: int | None = None
    """How many the clip has. None from reward models that do not judge the set."""
    missed_move: CameraMove | None = None
    """The move that was wanted, if the camera does not make it."""

    @classmethod
    def unreadable(cls, model: str, error: Exception) -> "Score":
        """For rankings that go on without a broken clip."""
        return cls(0.0, "unreadable", model, message=str(error))

    @classmethod
    def from_dict(cls, values: Mapping[str, Any]) -> "Score":
        timeline = tuple(Moment(**moment) for moment in values["timeline"])
        breaks = tuple(Break(**{**found, "box": tuple(found["box"])}) for found in values["breaks"])
        moves, span = tuple(values.get("moves", ())), values.get("span") and tuple(values["span"])
        return cls(**{**values, "timeline": timeline, "breaks": breaks, "moves": moves, "span": span})

    def as_dict(self) -> dict[str, Any]:
        """Plain values, for JSON."""
        return asdict(self)

    @property
    def cuts(self) -> int:
        """A fade between two shots counts as one."""
        return sum(found.kind in ("cut", "fade") for found in self.breaks)

    @property
    def label(self) -> str:
        """One word for a table: the verdict, where there is one."""
        return self.verdict or self.status

    @property
    def full_label(self) -> str:
        """The same, with a warning for a still picture, whose verdict alone looks good."""
        return f"{self.label}, still" if self.still else self.label

    def summary(self) -> str:
        if self.status == "unreadable":
            return f"{self.label}: {self.message}"
        figures = [
            f"reward {self.reward:.3f}",
            self.consistency is not None and f"consistency {self.consistency:.2f}",
            self.error_px is not None and f"error {self.error_px:.2f} px",
            self.moves and f"camera {' + '.join(self.moves)}",
        ]
        return f"{self.full_label}: {', '.join(figure for figure in figures if figure)}. {self.reason}".strip()


def ranking(scores: Sequence[Score]) -> list[int]:
    """Positions in `scores`, best first. Ties keep their order, but an unreadable clip comes after all others."""
    return sorted(
        range(len(scores)), key=lambda position: (-scores[position].reward, scores[position].status == "unreadable")
    )


def doubt(scores: Sequence[Score]) -> str:
    """Why a ranking of these scores means nothing, or an empty text if it does."""
    unknown = {
        score.verdict is not None and score.consistency is None for score in scores if score.status != "unreadable"
    }
    if len(scores) < 2 or unknown != {True}:
        return ""
    return (
        "VIGOR cannot choose: it could not judge the set in any of these takes. "
        "Choose by eye, or leave the subjects out with a subject finder or a mask."
    )
