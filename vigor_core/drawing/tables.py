"""A report's tables, as text cells and as CSV."""

from collections.abc import Sequence

from ..evaluation.columns import Column
from ..evaluation.report import Cell, Report
from ..util.spreadsheets import csv_bytes

Table = list[list[str]]
"""The first row holds the headings."""

LEGEND = (
    "↑ marks where higher is better, and ↓ lower. Means are over prompts, ± their 95% interval. A video that failed, "
    "such as noise or a still picture, counts as the worst value and as a loss. One that gave no value for another "
    "reason is left out. † marks the measure that chose the row's videos, which is no evidence for them."
)


def heading(column: Column) -> str:
    return column.heading + ("", " ↑", " ↓")[column.better]


def _mean(cell: Cell, digits: int) -> str:
    mean = cell.mean
    text = "-" if mean is None else f"{mean.value:.{digits}f}"
    if mean is not None and mean.high is not None:
        text += f" ±{mean.high - mean.value:.{digits}f}"
    if cell.optimised:
        text += " †"
    counts = [f"{count} {what}" for count, what in ((cell.failed, "failed"), (cell.left_out, "left out")) if count]
    return f"{text} [{', '.join(counts)}]" if counts else text


def _wins(cell: Cell) -> str:
    wins = cell.wins
    return "-" if wins is None else f"{wins.value:.0%} ({wins.low:.0%} to {wins.high:.0%}) of {wins.samples}"


def report_tables(report: Report) -> dict[str, Table]:
    """By title. Win rates are there if any row shares prompts with the first."""
    means = [["Set", "Videos", *map(heading, report.columns)]]
    for row in report.rows:
        counts = ", ".join(f"{count} {status}" for status, count in sorted(row.statuses.items()))
        means.append(
            [row.set.name, counts, *(_mean(row.cells[column.key], column.digits) for column in report.columns)]
        )
    columns = [column for column in report.columns if any(row.cells[column.key].wins for row in report.rows)]
    wins = [[row.set.name, *(_wins(row.cells[column.key]) for column in columns)] for row in report.rows[1:]]
    paired = {f"Prompts won against {report.rows[0].set.name}": [["Set", *map(heading, columns)], *wins]}
    return {"Means": means, **(paired if columns else {})}


def glossary(report: Report) -> list[tuple[str, str]]:
    return [(heading(column), column.about) for column in report.columns]


def turned(table: Table) -> Table:
    return [list(column) for column in zip(*table, strict=True)]


def fitted_tables(report: Report) -> dict[str, Table]:
    """For a page. A few sets go across, since there are more metrics than fit."""
    return {title: turned(table) if len(table) <= 5 else table for title, table in report_tables(report).items()}


def summary_csv(report: Report) -> bytes:
    rows: list[Sequence[object]] = [
        "set metric mean low high clips left_out win_rate win_low win_high shared_prompts failed".split()
    ]
    for row in report.rows:
        for key, cell in row.cells.items():
            mean, wins = (
                [getattr(each, end, None) for end in ("value", "low", "high")] for each in (cell.mean, cell.wins)
            )
            counts = len(row.clips) - cell.left_out, cell.left_out
            rows.append([row.set.name, key, *mean, *counts, *wins, cell.wins and cell.wins.samples, cell.failed])
    return csv_bytes(rows)


def clips_csv(report: Report) -> bytes:
    names = ["set", "clip", "status", "message", *(column.key for column in report.columns)]
    return csv_bytes([names, *([record[name] for name in names] for record in report.records())])
