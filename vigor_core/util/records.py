"""JSON records that carry their format's version."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .errors import DamagedRecordError, VigorError
from .files import atomic_write


@dataclass(frozen=True)
class Format:
    version: int

    def encode(self, **record: Any) -> str:
        return json.dumps({"format_version": self.version, **record})

    def decode(self, text: str | bytes, path: Path) -> dict[str, Any]:
        """`path` is where the text came from, for the message."""
        where = f"'{path.name}' in '{path.parent.name}'"
        try:
            record: dict[str, Any] = json.loads(text)
            newer = record.pop("format_version") > self.version
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise DamagedRecordError(f"{where} is damaged. Remove it; the other files stay good.") from error
        if newer:
            raise VigorError(f"{where} was written by a newer release of VIGOR. Update the pack.")
        return record

    def read(self, path: Path) -> dict[str, Any] | None:
        """None if there is no such file."""
        try:
            return self.decode(path.read_bytes(), path)
        except FileNotFoundError:
            return None

    def write(self, path: Path, /, **record: Any) -> None:
        atomic_write(path, self.encode(**record).encode())
