"""A run's history as curves to draw."""

from collections.abc import Mapping, Sequence

_FIGURES = ("loss", "margin", "held_out_loss", "held_out_margin", "held_out_accuracy")
_MOST_POINTS = 300


def curves(history: Sequence[Mapping[str, float]]) -> dict[str, list[tuple[float, float]]]:
    """Each figure against the step. Neighbouring steps are averaged, so that a long run's curves stay small."""
    size = len(history) // _MOST_POINTS + 1
    found = {}
    for name in _FIGURES:
        groups = ([point for point in history[i : i + size] if name in point] for i in range(0, len(history), size))
        found[name] = [
            (group[-1]["step"], sum(point[name] for point in group) / len(group)) for group in groups if group
        ]
    return found
