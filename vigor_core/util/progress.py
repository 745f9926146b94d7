"""Progress callbacks. A callback cancels the work by raising."""

from collections.abc import Callable, Iterator, Sequence

Progress = Callable[[float], None]
"""Called with the share of the work that is done, from 0 to 1."""


def silent(done: float) -> None:
    """Ignore progress."""


def sub_progress(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that takes the whole job from `start` to `end`."""
    return lambda done: progress(start + (end - start) * done)


def with_progress[Item](items: Sequence[Item], progress: Progress) -> Iterator[tuple[Item, Progress]]:
    """Each item, with the callback for its equal share of the job."""
    for index, item in enumerate(items):
        step = sub_progress(progress, index / len(items), (index + 1) / len(items))
        yield item, step
        step(1.0)
