"""A report's plots, as SVG."""

from collections.abc import Iterator, Mapping, Sequence
from html import escape

import numpy as np

from ..evaluation.matching import INTERVALS
from ..evaluation.report import Report, Row
from ..evaluation.statistics import Estimate
from .tables import heading

Lines = Mapping[str, Sequence[tuple[float | None, Estimate | None]]]

_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM = 360, 56, 344, 32, 190
# Okabe and Ito's colours, which stay apart without telling red from green.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")


def report_plots(report: Report) -> list[str]:
    return [plot for plot in _plots(report) if plot]


def _plots(report: Report) -> Iterator[str | None]:
    if "stability" in report.settings:
        curves = {row.set.name: [(i, row.cells[f"keep_ratio_{i}"].mean) for i in INTERVALS] for row in report.rows}
        yield _plot("Sustained stability: keep_ratio", "frame interval", curves)
    series = _series(report)
    for column in report.columns:
        if column.metric == "stability":
            continue
        if not series:
            dots = {row.set.name: [(index, row.cells[column.key].mean)] for index, row in enumerate(report.rows)}
            yield _plot(heading(column), "", dots)
            continue
        for axis in ("budget", "seconds a video"):
            lines = {
                name: [
                    (row.set.budget if axis == "budget" else row.seconds, row.cells[column.key].mean) for row in rows
                ]
                for name, rows in series.items()
            }
            yield _plot(heading(column), axis, lines)


def _series(report: Report) -> dict[str, list[Row]]:
    """The paper's Fig. 4. A row with a budget and no series, the plain rollout, begins every line."""
    rows = sorted((row for row in report.rows if row.set.budget), key=lambda row: row.set.budget or 0)
    names = dict.fromkeys(row.set.series for row in rows if row.set.series)
    return {name: [row for row in rows if row.set.series in (name, "")] for name in names}


def _plot(title: str, axis: str, given: Lines) -> str | None:
    """Lines through means, with their intervals. Without an `axis`, x only sets the points apart."""
    lines = {name: [(x, y) for x, y in points if x is not None and y is not None] for name, points in given.items()}
    xs = [x for points in lines.values() for x, _ in points]
    ys = [end for points in lines.values() for _, y in points for end in (y.value, y.low, y.high) if end is not None]
    if not xs:
        return None
    x_ticks, y_ticks = _ticks(xs) if axis else np.array([-0.5, len(lines) - 0.5]), _ticks(ys)

    def at(x: float, y: float) -> tuple[str, str]:
        across, down = np.interp(x, x_ticks[[0, -1]], (_LEFT, _RIGHT)), np.interp(y, y_ticks[[0, -1]], (_BOTTOM, _TOP))
        return f"{across:.1f}", f"{down:.1f}"

    def text(x: object, y: object, words: str, anchor: str = "middle", more: str = "") -> str:
        words = "".join(letter if letter.isprintable() else " " for letter in words)  # XML has no control codes.
        return f'<text x="{x}" y="{y}" text-anchor="{anchor}" {more}>{escape(words)}</text>'

    parts = [text(_WIDTH / 2, 18, title, more='font-weight="bold"'), text((_LEFT + _RIGHT) / 2, _BOTTOM + 31, axis)]
    for tick in y_ticks:
        parts.append(f'<path d="M{_LEFT} {at(0, tick)[1]}H{_RIGHT}" stroke="#ddd"/>')
        parts.append(text(_LEFT - 5, at(0, tick)[1], f"{tick:.6g}", "end", 'dy="4"'))
    parts += [text(at(tick, 0)[0], _BOTTOM + 16, f"{tick:.6g}") for tick in x_ticks if axis]
    legend = _BOTTOM + (48 if axis else 22)
    for index, (name, points) in enumerate(lines.items()):
        colour, down = _COLOURS[index % len(_COLOURS)], legend + 16 * index
        path = " ".join(",".join(at(x, y.value)) for x, y in points)
        parts.append(f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>')
        for x, y in points:
            parts.append('<circle cx="{}" cy="{}" r="3.5" fill="{}"/>'.format(*at(x, y.value), colour))
            if y.low is not None and y.high is not None:
                parts.append(
                    f'<path d="M{" ".join(at(x, y.low))}V{at(x, y.high)[1]}" stroke="{colour}" opacity="0.6"/>'
                )
        parts += [
            f'<circle cx="{_LEFT}" cy="{down - 4}" r="4" fill="{colour}"/>',
            text(_LEFT + 10, down, name[:46], "start"),
        ]
    frame = f'viewBox="0 0 {_WIDTH} {legend + 16 * len(lines) - 6}" style="background:#fff;font:12px sans-serif"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {frame} fill="#222">{"".join(parts)}</svg>'


def _ticks(values: Sequence[float]) -> np.ndarray:
    """Round numbers from below the least to above the greatest."""
    low, high = min(values), max(values)
    if high - low <= 1e-9 * max(abs(high), 1):
        low, high = (low - 0.5, high + 0.5) if low else (0, 1)
    unit = 10 ** np.floor(np.log10((high - low) / 5))
    step = next(unit * times for times in (1, 2, 5, 10, 20) if (high - low) / (unit * times) <= 5)
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step + 0.0
