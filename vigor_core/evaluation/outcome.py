"""What one measure says of one clip."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..reward.status import Status


@dataclass(frozen=True)
class Outcome:
    values: Mapping[str, float] = field(default_factory=dict)
    """Only those that are fit to be averaged."""
    status: Status = "ok"
    message: str = ""
    failed: bool = False
    """Whether the clip is to blame for giving no value, as noise or a still picture is and a short clip is not."""
