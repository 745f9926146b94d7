"""Work on many items at once, in order, and stop on Cancel."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from functools import cached_property

import cv2
from threadpoolctl import ThreadpoolController

from .progress import Progress, silent, with_progress

_MOST_THREADS = 16  # Each holds a window of frames, and beyond this they mostly wait for the interpreter.


class _Stopped(Exception):
    """Ends a worker whose result nobody waits for."""


def cores() -> int:
    """How many clips to work on at once. Processes launched together share the machine."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(count // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1), _MOST_THREADS)


class _OneThreadEach:
    """While any thread is inside, BLAS and OpenCV start none of their own.

    On arrays as small as the survey's, their pools mostly spin, and take the cores from the other clips.
    """

    def __init__(self) -> None:
        self._lock, self._inside, self._restore = threading.Lock(), 0, ExitStack()

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    def __enter__(self) -> None:
        with self._lock:
            self._inside += 1
            if self._inside == 1:
                self._restore.enter_context(self._pools.limit(limits=1, user_api="blas"))
                self._restore.callback(cv2.setNumThreads, cv2.getNumThreads())
                cv2.setNumThreads(1)

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._inside -= 1
            if not self._inside:
                self._restore.close()


one_thread_each = _OneThreadEach()


def map_in_threads[Item, Result](
    work: Callable[[Item, Progress], Result], items: Sequence[Item], threads: int, progress: Progress = silent
) -> Generator[Result, None, None]:
    """Results in order. `progress` is called on this thread only, and when it raises, the workers stop."""
    if min(threads, len(items)) <= 1:
        yield from (work(item, step) for item, step in with_progress(items, progress))
        return

    done, stop = [0.0] * len(items), threading.Event()

    def run(index: int) -> Result:
        def report(share: float) -> None:
            if stop.is_set():
                raise _Stopped
            done[index] = share

        return work(items[index], report)

    def tell(finished: int) -> None:
        progress((finished + sum(done[finished : finished + 2 * threads])) / len(items))

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for index in range(len(items)):
            # Only a few items run ahead, so finished results do not pile up behind a slow one.
            pending.extend(
                pool.submit(run, i) for i in range(index + len(pending), min(index + 2 * threads, len(items)))
            )
            while wait([pending[0]], timeout=0.1).not_done:
                tell(index)
            tell(index + 1)
            yield pending.popleft().result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
