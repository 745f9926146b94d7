"""Evaluate sets of clips: one row for each, as in the paper's Tables 1 and 2."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..reward.status import WORST_LAST
from ..store.scores import ScoreStore
from ..util.errors import VigorError
from ..util.files import AnyPath
from ..util.processes import Processes
from ..util.progress import Progress, silent, sub_progress, with_progress
from .measuring import Outcomes, measure_clips
from .metrics import COLUMNS, DEFAULT_METRICS, MOTION, Column, choose_metrics
from .outcome import Outcome
from .sets import ClipSet, Item, distinctly_named
from .statistics import ByPrompt, Estimate, mean_estimate, win_rate
from .vbench import exchange_with_vbench


@dataclass(frozen=True)
class Measured:
    item: Item
    outcomes: Outcomes

    def value(self, column: Column) -> float | None:
        return self.outcomes[column.metric].values.get(column.key)

    @property
    def outcome(self) -> Outcome:
        """The worst outcome of the measures that were asked for."""
        asked = (outcome for name, outcome in self.outcomes.items() if name != MOTION.name)
        return max(asked, key=lambda outcome: WORST_LAST.index(outcome.status))


@dataclass(frozen=True)
class Cell:
    mean: Estimate | None
    wins: Estimate | None
    """Against the first row."""
    left_out: int
    """How many clips have no value."""
    optimised: bool
    """Whether this is the very measure that chose the row's clips."""


@dataclass(frozen=True)
class Row:
    set: ClipSet
    clips: tuple[Measured, ...]
    cells: Mapping[str, Cell]

    @property
    def statuses(self) -> dict[str, int]:
        return dict(Counter(clip.outcome.status for clip in self.clips))

    @property
    def seconds(self) -> float | None:
        """The mean time to generate a clip."""
        known = [item.seconds for item in self.set.items if item.seconds is not None]
        return float(np.mean(known)) if known else None


@dataclass(frozen=True)
class Report:
    rows: tuple[Row, ...]
    columns: tuple[Column, ...]
    settings: Mapping[str, str]

    def records(self) -> list[dict[str, Any]]:
        """One for each clip, in the order given."""
        return [
            {
                "clip": clip.item.clip.name,
                "set": row.set.name,
                "status": clip.outcome.status,
                "message": clip.outcome.message,
                **{column.key: clip.value(column) for column in self.columns},
                "statuses": {name: clip.outcomes[name].status for name in self.settings},
            }
            for row in self.rows
            for clip in row.clips
        ]

    def notes(self) -> list[str]:
        """Why clips lack a value. A clip that is in several rows is named once."""
        failed = (each for each in self.records() if each["message"])
        return list(dict.fromkeys(f"{each['clip']}: {each['status']}. {each['message']}" for each in failed))

    def as_dict(self) -> dict[str, Any]:
        sets = [
            {
                "set": row.set.name,
                "budget": row.set.budget,
                "seconds": row.seconds,
                "statuses": row.statuses,
                "metrics": {key: asdict(cell) for key, cell in row.cells.items()},
            }
            for row in self.rows
        ]
        return {"settings": self.settings, "sets": sets, "clips": self.records()}


def evaluate(
    sets: Sequence[ClipSet],
    metrics: Sequence[str] = DEFAULT_METRICS,
    reward_model: Any = None,
    lpips: Any = None,
    folder: AnyPath | None = None,
    progress: Progress = silent,
    processes: Processes = Processes(),
    device: Any = None,
    scratch: Path | None = None,
) -> Report:
    """The first set is the baseline. With a `folder`, each result is kept there at once, and found again next time."""
    if not sets or not all(each.items for each in sets):
        raise VigorError("A set has no videos. Give at least one set, and at least one video in each.")
    if "vbench" in metrics and folder is None:
        raise VigorError("VBench needs a folder for its videos and results. Name one with --output.")
    folder = Path(folder) if folder else None
    chosen, sets = choose_metrics(metrics, reward_model, lpips, device, scratch), distinctly_named(sets)
    keys = [
        [item.clip.fingerprint for item, _ in with_progress(each.items, sub_progress(progress, 0, 0))] for each in sets
    ]
    clips = {
        key: item.clip for each, own in zip(sets, keys, strict=True) for item, key in zip(each.items, own, strict=True)
    }
    found = measure_clips(clips, chosen, ScoreStore(folder and folder / "cache"), processes, progress)
    settings = {metric.name: metric.settings for metric in (MOTION, *chosen)}
    if folder and "vbench" in metrics:
        readable = {
            key: clip
            for key, clip in clips.items()
            if found[key]["motion"].status != "unreadable" and processes.is_main_process
        }
        judged = exchange_with_vbench(readable, folder / "vbench", sub_progress(progress, 1, 1))
        found = {key: {**outcomes, "vbench": judged.get(key, outcomes["motion"])} for key, outcomes in found.items()}
        settings["vbench"] = "custom input, in percent of VBench's ranges"

    measured = [
        tuple(map(Measured, each.items, (found[key] for key in own))) for each, own in zip(sets, keys, strict=True)
    ]
    columns = tuple(c for c in COLUMNS if c.metric in settings and (lpips or not c.key.endswith("lpips")))
    baseline = {column.key: _by_prompt(measured[0], column) for column in columns}

    def cell(each: ClipSet, own: tuple[Measured, ...], column: Column) -> Cell:
        values = _by_prompt(own, column)
        wins = None if own is measured[0] else win_rate(values, baseline[column.key], column.better)
        optimised = bool(column.better) and each.chosen_by == settings[column.metric]
        return Cell(mean_estimate(values), wins, len(own) - sum(map(len, values.values())), optimised)

    rows = (
        Row(each, own, {c.key: cell(each, own, c) for c in columns}) for each, own in zip(sets, measured, strict=True)
    )
    return Report(tuple(rows), columns, settings)


def _by_prompt(clips: Sequence[Measured], column: Column) -> ByPrompt:
    values = defaultdict(list)
    for clip in clips:
        if (value := clip.value(column)) is not None:
            values[clip.item.prompt].append(value)
    return values
