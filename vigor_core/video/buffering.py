"""Keep a clip's decoded pictures, so that several measures need only one decoding."""

from collections.abc import Callable, Iterator
from functools import cached_property

from .sources import Picture, Source

_MOST_BYTES = 256 * 2**20  # 180 frames of 720p. Each thread that measures holds one clip.


class BufferedSource:
    def __init__(self, open_source: Callable[[], Source]) -> None:
        self._open_source = open_source

    def fingerprint(self) -> str:
        return self._open_source().fingerprint()

    def pictures(self) -> Iterator[Picture]:
        return self._open_source().pictures() if self._held is None else iter(self._held)

    @cached_property
    def _held(self) -> list[Picture] | None:
        """None if they do not fit. The clip is then decoded for each reader, and memory stays level."""
        held, size = [], 0
        for picture in self._open_source().pictures():
            size += sum(plane.buffer_size for plane in picture.image.planes)
            if size > _MOST_BYTES:
                return None
            held.append(picture)
        return held
