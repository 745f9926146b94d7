"""Keep a clip's decoded pictures, so that several measures need only one decoding."""

from collections.abc import Callable, Iterator

from ..util.errors import ClipError
from .sources import Picture, Source

_MOST_BYTES = 256 * 2**20  # 180 frames of 720p. Each thread that measures holds one clip.


class BufferedSource:
    """For one reader at a time. A clip that outgrows the buffer is decoded anew for each later reader."""

    def __init__(self, open_source: Callable[[], Source]) -> None:
        self._open_source = open_source
        self._held: list[Picture] = []
        self._bytes = 0
        self._rest: Iterator[Picture] | None = None

    def fingerprint(self) -> str:
        return self._open_source().fingerprint()

    def pictures(self) -> Iterator[Picture]:
        if self._bytes > _MOST_BYTES:
            yield from self._open_source().pictures()
            return
        self._rest = self._rest or self._open_source().pictures()
        yield from self._held
        while (picture := self._next(self._rest)) is not None:
            yield picture

    def _next(self, rest: Iterator[Picture]) -> Picture | None:
        try:
            picture = next(rest, None)
        except ClipError:
            self._bytes = _MOST_BYTES + 1  # The next reader must meet the same error, not a clip that ends early.
            raise
        if picture is not None:
            self._bytes += sum(plane.buffer_size for plane in picture.image.planes)
            self._held.append(picture)
            if self._bytes > _MOST_BYTES:
                self._held = []
        return picture
