"""Keep a clip's decoded pictures, so that several measures need only one decoding."""

from collections.abc import Callable, Iterator
from itertools import islice

from ..util.errors import ClipError
from .sources import Picture, Source

_MOST_BYTES = 256 * 2**20  # 180 frames of 720p. Each thread that measures holds one clip.


class BufferedSource(Source):
    """For the readers of one thread. A clip that outgrows the buffer is decoded anew for each later reader."""

    def __init__(self, open_source: Callable[[], Source]) -> None:
        self._open_source = open_source
        self._held: list[Picture] = []
        self._bytes = 0
        self._rest: Iterator[Picture] | None = None

    def fingerprint(self) -> str:
        return self._open_source().fingerprint()

    def frame_rate(self) -> float:
        return self._open_source().frame_rate()

    def pictures(self) -> Iterator[Picture]:
        index = 0
        while self._bytes <= _MOST_BYTES:
            if index == len(self._held) and not self._hold_next():
                return
            yield self._held[index]
            index += 1
        # The first reader to get here goes on with the open decoder, if it stands where that does.
        rest = self._rest if index == len(self._held) else None
        self._held, self._rest = [], None
        yield from rest or islice(self._open_source().pictures(), index, None)

    def _hold_next(self) -> bool:
        self._rest = self._rest or self._open_source().pictures()
        try:
            picture = next(self._rest, None)
        except ClipError:
            # The next reader must meet the same error, not a clip that ends early.
            self._bytes, self._rest = _MOST_BYTES + 1, None
            raise
        if picture is not None:
            self._bytes += sum(plane.buffer_size for plane in picture.image.planes)
            self._held.append(picture)
        return picture is not None
