"""Whether a clip could be measured. Scores and the metrics of a report share these words."""

from typing import Literal, get_args

from ..util.errors import VigorError

Status = Literal["ok", "waiting", "static", "unscorable", "unreadable"]
"""`waiting` is for a metric that another program measures."""
WORST_LAST: tuple[Status, ...] = get_args(Status)
NO_PARALLAX = "There is no parallax: the camera stands still or only turns. Use a video in which it travels."


class UnmeasurableError(VigorError):
    """The clip can be read, but does not give what a measure needs."""

    def __init__(self, message: str, status: Status = "unscorable", is_a_fault: bool = True) -> None:
        super().__init__(message)
        self.status, self.is_a_fault = status, is_a_fault and status != "static"
