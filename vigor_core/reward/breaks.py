"""Join the breaks of several windows, and find the stretch between them."""

from collections.abc import Iterable
from dataclasses import replace

from .score import Break, Score


def joined(breaks: Iterable[Break]) -> tuple[Break, ...]:
    """In order of time. Breaks of one kind that touch become one.

    A window that ends within a flash, a fade or noise takes it for a cut. The next window knows better.
    """
    merged: list[Break] = []
    for found in sorted(breaks, key=lambda found: (found.kind, found.start_frame)):
        if not merged or merged[-1].kind != found.kind or merged[-1].end_frame < found.start_frame:
            merged.append(found)
            continue
        a, b = merged[-1].box, found.box
        box = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
        last = max(merged[-1], found, key=lambda found: found.end_frame)
        merged[-1] = replace(merged[-1], end_frame=last.end_frame, end=last.end, box=box)
    longer = [found for found in merged if found.kind in ("flash", "fade", "noise")]

    def is_an_edge(cut: Break) -> bool:
        return any(
            cut.overlaps(other) and (cut.start_frame, cut.end_frame) != (other.start_frame, other.end_frame)
            for other in longer
        )

    kept = (found for found in merged if found.kind != "cut" or not is_an_edge(found))
    return tuple(sorted(kept, key=lambda found: found.start_frame))


def stretches_between(breaks: Iterable[Break], first: int, last: int) -> list[range]:
    """The runs of two frames or more that these breaks, in order of time, leave between two frames."""
    stretches = []
    for end, resume in [*((found.start_frame, found.end_frame) for found in breaks), (last, last + 1)]:
        stretches.append(range(first, end + 1))
        first = max(first, resume)
    return [stretch for stretch in stretches if len(stretch) > 1]


def longest_stable_stretch(score: Score, frames: int) -> range:
    """The longest run of a clip's frames between its breaks. It is empty if no two frames in a row are stable."""
    if score.status == "unscorable":
        return range(0)
    return max(stretches_between(score.breaks, *(score.span or (0, frames - 1))), key=len, default=range(0))
