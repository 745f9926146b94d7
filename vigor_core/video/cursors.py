"""Read a source that cannot seek from the middle, without decoding its start again for each of a film's shots."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass

_IDLE_SECONDS = 5.0  # An open decoder holds memory, and on Windows keeps its file from being moved.


@dataclass(eq=False)
class _Cursor[Item]:
    items: Iterator[Item]
    position: int = 0


class Cursors[Item]:
    """A reader that stops early leaves its decoder open for a moment, for one that starts there or later."""

    def __init__(self, open_items: Callable[[], Iterator[Item]]) -> None:
        self._open_items, self._lock = open_items, threading.RLock()
        self._idle: dict[_Cursor[Item], threading.Timer] = {}

    def read_from(self, index: int) -> Iterator[Item]:
        with self._lock:
            behind = [cursor for cursor in self._idle if cursor.position <= index]
            cursor = max(behind, key=lambda each: each.position, default=None) or _Cursor(self._open_items())
            self._forget(cursor)
        try:
            for item in cursor.items:
                cursor.position += 1
                if cursor.position > index:
                    yield item
        except GeneratorExit:
            with self._lock:
                self._idle[cursor] = timer = threading.Timer(_IDLE_SECONDS, self._forget, [cursor])
                timer.daemon = True
                timer.start()
            raise

    def _forget(self, cursor: _Cursor[Item]) -> None:
        with self._lock:
            if timer := self._idle.pop(cursor, None):
                timer.cancel()
