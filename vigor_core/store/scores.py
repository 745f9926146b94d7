"""The one place in which results are kept: under the clip's content and mask, and the fingerprint of what measured it.

A result is therefore never stale, and can always be computed again. Shots, candidate stores, reports and
`vigor score --cache` each have a folder of this kind.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from ..reward.protocol import Inspection, RewardModel
from ..reward.score import Score
from ..util.errors import DamagedRecordError
from ..util.files import atomic_write
from ..util.progress import Progress, silent
from ..util.records import Format
from ..video.clip import Clip

FORMAT = Format(2)
Record = dict[str, Any]


@dataclass(frozen=True)
class ScoreStore:
    """`content` is a `Clip.fingerprint`, and `fingerprint` that of a reward model or a metric."""

    folder: Path | None = None
    """With None, nothing is kept."""

    def read(self, content: str, fingerprint: str) -> Record | None:
        """None if there is no such result, or if its file is damaged."""
        try:
            return FORMAT.read(self.folder / _file(content, fingerprint)) if self.folder else None
        except DamagedRecordError:
            return None

    def write(self, content: str, fingerprint: str, record: Record) -> None:
        if self.folder:
            FORMAT.write(self.folder / _file(content, fingerprint), **record)

    def result[Result: Any](
        self, content: str, fingerprint: str, compute: Callable[[], Result], kind: type[Result]
    ) -> Result:
        """The dataclass that is stored, or else what `compute` gives, which is then stored."""
        with suppress(TypeError):  # There is none, or it is not of this kind.
            if record := self.read(content, fingerprint):
                return kind(**record)
        self.write(content, fingerprint, asdict(result := compute()))
        return result

    def find(self, content: str, fingerprint: str) -> Score | None:
        try:
            return Score.from_dict(self.read(content, fingerprint) or {})
        except (KeyError, TypeError):  # There is none, or it is damaged.
            return None

    def score(self, clip: Clip, model: RewardModel, progress: Progress = silent) -> Score:
        """The stored score, or a new one. An unreadable clip is tried again, since the cause may lie outside it."""
        if self.folder is None:  # Fingerprints take time.
            return model.inspect_or_report(clip, progress).score
        score = self.find(clip.fingerprint, model.fingerprint)
        if score is None or score.status == "unreadable":
            score = self.keep(clip.fingerprint, model.fingerprint, model.inspect_or_report(clip, progress))
        return score

    def keep(self, content: str, fingerprint: str, found: Inspection) -> Score:
        if found.marks and (file := self.marks_file(content, fingerprint)):
            atomic_write(file, found.marks.encode())
        self.write(content, fingerprint, found.score.as_dict())
        return found.score

    def file(self, content: str, fingerprint: str) -> Path | None:
        return self.folder and self.folder / _file(content, fingerprint)

    def marks_file(self, content: str, fingerprint: str) -> Path | None:
        """Where the `Marks` behind a score are, if it has any."""
        return self.folder and (self.folder / _file(content, fingerprint)).with_suffix(".marks.npz")


def _file(content: str, fingerprint: str) -> Path:
    return Path(content[:2], f"{content}-{fingerprint}.json")
