"""A report's files: JSON, CSV, and one HTML page that needs nothing else."""

import base64
import json
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from jinja2 import Template

from ..evaluation.report import Report, Row
from ..evaluation.stereo import StereoPair
from ..util.errors import VigorError
from ..util.files import AnyPath, atomic_write
from ..util.progress import Progress, silent, with_progress
from ..video.encode import thumbnail
from .matches import disparity_picture, match_picture
from .plots import report_plots
from .tables import LEGEND, clips_csv, fitted_tables, glossary, summary_csv

_WORST_CLIPS, _MOST_PICTURES = 3, 18


FILES = ("report.json", "report.html", "summary.csv", "clips.csv")


def own_folder(report: Report, folder: AnyPath) -> Path:
    """Where this comparison stays, whatever is compared in `folder` later."""
    return Path(folder, "comparisons", report.id)


def write_report(report: Report, folder: AnyPath, progress: Progress = silent) -> Path:
    """Into its own folder, and into `folder` itself as the latest. Returns the page there."""
    folder = Path(folder)
    page = _page(report, progress).encode(errors="replace")
    contents = json.dumps(report.as_dict(), indent=1).encode(), page, summary_csv(report), clips_csv(report)
    if (folder / "report.json").exists() and not (folder / "comparisons").exists():  # From before there were any.
        for earlier in filter(Path.exists, map(folder.joinpath, FILES)):
            atomic_write(folder / "comparisons" / "earlier" / earlier.name, earlier.read_bytes())
    for place in (own_folder(report, folder), folder):
        for name, content in zip(FILES, contents, strict=True):
            try:
                atomic_write(place / name, content)
            except PermissionError as error:
                raise VigorError(
                    f"'{name}' cannot be replaced. Close it in your spreadsheet, and run again: "
                    "nothing is measured twice."
                ) from error
    return folder / "report.html"


def _page(report: Report, progress: Progress) -> str:
    count = min(_WORST_CLIPS, max(_MOST_PICTURES // len(report.rows), 1))
    failures = [
        [row.set.name, clip.item.clip.name, name, outcome.status, outcome.message]
        for row in report.rows
        for clip in row.clips
        for name, outcome in clip.outcomes.items()
        if outcome.status != "ok" and name != "motion"
    ]
    template = Template(Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True, trim_blocks=True)
    return template.render(
        report=report,
        legend=LEGEND,
        glossary=glossary(report),
        spreadsheets={
            name: base64.b64encode(table(report)).decode()
            for name, table in (("summary.csv", summary_csv), ("clips.csv", clips_csv))
        },
        tables=fitted_tables(report),
        plots=report_plots(report),
        worst=[(row.set.name, list(_worst(report, row, count))) for row, _ in with_progress(report.rows, progress)],
        failures=failures,
        settings=report.settings,
    ).lstrip()


def _worst(report: Report, row: Row, count: int) -> Iterator[tuple[str, list[str]]]:
    """Captions and JPEGs. It goes by the reward, or else by the first column that says which way is better."""
    ranked = [column for column in report.columns if column.better and row.cells[column.key].mean]
    if not ranked:
        return
    column = min(ranked, key=lambda column: (column.key != "reward", column.key != "keep_ratio"))
    valued = [(value, clip.item.clip) for clip in row.clips if (value := clip.value(column)) is not None]
    for value, clip in sorted(valued, key=lambda pair: pair[0] * column.better)[:count]:
        pictures = []
        with suppress(VigorError):
            pictures.append(match_picture(pair := StereoPair.of(clip)))
            pictures.append(disparity_picture(pair))
        caption = f"{clip.name}: {column.heading} {value:.{column.digits}f}"
        yield caption, [base64.b64encode(thumbnail(picture)).decode() for picture in pictures]
