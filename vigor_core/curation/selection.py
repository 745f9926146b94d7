"""Which clips to keep."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal, get_args

from ..geometry.moves import CAMERA_MOVES, CameraMove
from ..reward.score import Score, Verdict
from ..util.errors import VigorError

VERDICTS: tuple[Verdict, ...] = get_args(Verdict)
Cuts = Literal["any", "without", "with"]
CUTS: tuple[Cuts, ...] = get_args(Cuts)


@dataclass(frozen=True)
class Selection:
    """A clip must meet every condition. The defaults keep all that can be read."""

    verdicts: Collection[Verdict] = VERDICTS
    min_consistency: float = 0.0
    moves: Collection[CameraMove] = ()
    """The camera must make one of these, if any are named."""
    cuts: Cuts = "any"
    """A fade between two shots counts as a cut."""
    min_frames: int = 0
    stills: bool = True
    """Whether to keep clips that show no more than one picture would."""

    def __post_init__(self) -> None:
        for chosen, choices in ((self.verdicts, VERDICTS), (self.moves, CAMERA_MOVES), ([self.cuts], CUTS)):
            if wrong := [each for each in chosen if each not in choices]:
                raise VigorError(f"Videos cannot be selected by '{wrong[0]}'. Choose from {', '.join(choices)}.")
        if not self.verdicts:
            raise VigorError("No verdict is allowed, so no video could be kept. Allow at least one.")
        if not 0 <= self.min_consistency <= 1:
            raise VigorError(f"The least consistency is {self.min_consistency:g}. Choose one from 0 to 1.")

    def rejection_reason(self, score: Score) -> str:
        """Why the clip is left out, or an empty text if it is kept."""
        if score.status == "unreadable":
            return "unreadable"
        if score.verdict is None:
            if self != Selection():
                raise VigorError(f"The reward '{score.model}' gives no verdicts to select by. Use the default one.")
            return ""
        conditions = (
            (self.cuts != "without" or not score.cuts, "has a cut"),
            (self.cuts != "with" or score.cuts > 0, "has no cut"),
            (score.verdict in self.verdicts, score.verdict),
            (
                (score.consistency or 0) >= self.min_consistency,
                "consistency unknown" if score.consistency is None else f"consistency below {self.min_consistency:g}",
            ),
            (self.stills or not score.still, "a still picture"),
            (not self.moves or any(move in self.moves for move in score.moves), f"no {' or '.join(self.moves)}"),
            ((score.frames or 0) >= self.min_frames, f"fewer than {self.min_frames} frames"),
        )
        return next((rejection for met, rejection in conditions if not met), "")


def selection_summary(rejections: list[str]) -> str:
    counts = {rejection: rejections.count(rejection) for rejection in dict.fromkeys(rejections) if rejection}
    left_out = ", ".join(f"{rejection} ({count:,})" for rejection, count in counts.items())
    return f"Kept {rejections.count(''):,} of {len(rejections):,}.{f' Left out: {left_out}.' if counts else ''}"
