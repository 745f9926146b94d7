"""Score many clips, on every core where the reward model allows it."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from ..progress import Progress, in_turn, silent
from ..video.clip import Clip
from .epipolar import EpipolarReward
from .models import BlendedReward, RewardModel
from .pointwise import PointwiseReward
from .score import Score

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_THREADS = 16  # Each holds a window of frames, and beyond this they mostly wait for the interpreter.


class _Stopped(Exception):
    """Ends a worker whose result nobody waits for."""


def score_clips(model: RewardModel, clips: Sequence[Clip], progress: Progress = silent) -> list[Score]:
    """The scores, in the order of the clips."""
    return list(for_each_clip(model.score, clips, threads_for(model), progress))


def cores() -> int:
    """How many clips to work on at once. Processes launched together share the machine."""
    count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(max(count // int(os.environ.get("LOCAL_WORLD_SIZE", 1)), 1), _MOST_THREADS)


def is_threaded(model: RewardModel) -> bool:
    """Networks and users' functions get one clip at a time."""
    if isinstance(model, BlendedReward):
        return all(is_threaded(part) for part, _ in model.parts)
    if isinstance(model, PointwiseReward):
        return model.ranks_by_survey and model.subjects is None
    return isinstance(model, EpipolarReward)


def threads_for(model: RewardModel) -> int:
    return cores() if is_threaded(model) else 1


def for_each_clip(
    work: Callable[[Item, Progress], Result], clips: Sequence[Item], threads: int, progress: Progress = silent
) -> Generator[Result, None, None]:
    """Results in order. `progress` is called on this thread only, and when it raises, the workers stop."""
    if min(threads, len(clips)) <= 1:
        yield from (work(clip, step) for clip, step in in_turn(clips, progress))
        return

    done, stop = [0.0] * len(clips), threading.Event()

    def run(index: int) -> Result:
        def report(share: float) -> None:
            if stop.is_set():
                raise _Stopped
            done[index] = share

        return work(clips[index], report)

    def tell(finished: int) -> None:
        progress((finished + sum(done[finished : finished + 2 * threads])) / len(clips))

    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for index in range(len(clips)):
            # Only a few clips run ahead, so finished results do not pile up behind a slow one.
            pending.extend(
                pool.submit(run, i) for i in range(index + len(pending), min(index + 2 * threads, len(clips)))
            )
            while wait([pending[0]], timeout=0.1).not_done:
                tell(index)
            tell(index + 1)
            yield pending.popleft().result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)
