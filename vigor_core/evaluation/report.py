"""Evaluate sets of clips: one row for each, as in the paper's Tables 1 and 2."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..reward.status import WORST_LAST
from ..store.scores import ScoreStore
from ..util.errors import VigorError
from ..util.files import AnyPath, short_hash
from ..util.processes import Processes
from ..util.progress import Progress, silent, sub_progress, with_progress
from ..util.words import counted
from .columns import COLUMNS, HIGHER, Column
from .conclusion import Conclusion, Side, conclude
from .measuring import Outcomes, measure_clips
from .metrics import DEFAULT_METRICS, MOTION, choose_metrics
from .outcome import Outcome
from .pairing import paired, without_trained_prompts
from .rates import common_rate
from .sets import ClipSet, Item, distinctly_named
from .statistics import FAILED, ByPrompt, Estimate, mean_estimate, win_rate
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
    """How many clips have no value, through no fault of theirs."""
    failed: int
    """How many have none by their own fault. Each counts as the worst that there is."""
    optimised: bool
    """Whether this is the very measure that chose the row's clips."""


@dataclass(frozen=True)
class Row:
    set: ClipSet
    clips: tuple[Measured, ...]
    cells: Mapping[str, Cell]
    conclusion: Conclusion | None = None
    """Against the first row."""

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
    id: str = ""
    """The same for every report on the same sets of clips."""
    remarks: tuple[str, ...] = ()
    """On what was done to make the sets comparable."""

    def answers(self) -> list[str]:
        return [row.conclusion.sentence for row in self.rows if row.conclusion]

    def warnings(self) -> list[str]:
        return [*(line for row in self.rows if row.conclusion for line in row.conclusion.warnings), *self.remarks]

    def sources(self) -> list[str]:
        return [f"{row.set.name}: {' + '.join(row.set.made_by)}" for row in self.rows if row.set.made_by]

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
                "made_by": row.set.made_by,
                "conclusion": row.conclusion and asdict(row.conclusion),
                "budget": row.set.budget,
                "seconds": row.seconds,
                "statuses": row.statuses,
                "metrics": {key: asdict(cell) for key, cell in row.cells.items()},
            }
            for row in self.rows
        ]
        return {"id": self.id, "settings": self.settings, "sets": sets, "clips": self.records()}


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
    sets, rate, remarks = _comparable(sets, by_frames=bool({"matching", "stability"} & set(metrics)), progress=progress)
    chosen = choose_metrics(metrics, reward_model, lpips, device, scratch, rate)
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
    identity = short_hash([each.name for each in sets], keys)
    return Report(_rows(sets, measured, columns, settings), columns, settings, identity, remarks)


def _comparable(
    sets: Sequence[ClipSet], by_frames: bool, progress: Progress
) -> tuple[list[ClipSet], float | None, tuple[str, ...]]:
    """The sets as they are compared, the rate at which their frames are counted, and remarks on both."""
    kept, remarks = without_trained_prompts(paired(distinctly_named(sets))), []
    if not all(each.items for each in kept):
        raise VigorError("The LoRA was trained on every one of these prompts. Compare it on held-out or new ones.")
    if trained := len(frozenset().union(*(each.trained_on for each in sets))):
        remarks.append(f"Left out {counted(trained, 'prompt')} that a LoRA was trained on.")
    clips = [item.clip for each in kept for item in each.items] if by_frames else []
    if rate := common_rate(clip for clip, _ in with_progress(clips, sub_progress(progress, 0, 0))):
        remarks.append(f"Frames are counted at {rate:g} a second, the lowest rate at which a video shows new pictures.")
    return kept, rate, tuple(remarks)


def _rows(
    sets: Sequence[ClipSet],
    measured: Sequence[tuple[Measured, ...]],
    columns: Sequence[Column],
    settings: Mapping[str, str],
) -> tuple[Row, ...]:
    every_clip = [clip for own in measured for clip in own]
    worst = {column.key: _worst_value(every_clip, column) for column in columns}
    sides = [
        Side(
            each.name,
            {column.key: _by_prompt(own, column) if worst[column.key] is not None else {} for column in columns},
            {item.prompt: Path(item.clip.name).name for item in each.items},
        )
        for each, own in zip(sets, measured, strict=True)
    ]

    def chose(each: ClipSet, column: Column) -> bool:
        return bool(column.better) and each.chosen_by == settings[column.metric]

    def cell(each: ClipSet, side: Side, column: Column) -> Cell:
        values, stand_in = side.values[column.key], worst[column.key] or 0.0
        wins = None if side is sides[0] else win_rate(values, sides[0].values[column.key], column.better)
        counted_values = [value for own in values.values() for value in own]
        mean = mean_estimate({key: np.nan_to_num(own, nan=stand_in).tolist() for key, own in values.items()})
        left_out, failed = len(each.items) - len(counted_values), sum(map(math.isnan, counted_values))
        return Cell(mean, wins, left_out, failed, chose(each, column))

    def row(each: ClipSet, own: tuple[Measured, ...], side: Side) -> Row:
        unbiased = [column for column in columns if not chose(each, column) and not chose(sets[0], column)]
        conclusion = None if side is sides[0] else conclude(side, sides[0], unbiased)
        return Row(each, own, {column.key: cell(each, side, column) for column in columns}, conclusion)

    return tuple(map(row, sets, measured, sides))


def _worst_value(clips: Sequence[Measured], column: Column) -> float | None:
    """What a failure counts as: 0 where higher is better, or else the highest of all. None if no clip has a value."""
    values = [value for clip in clips if (value := clip.value(column)) is not None]
    return None if not values else min(0.0, *values) if column.better == HIGHER else max(values)


def _by_prompt(clips: Sequence[Measured], column: Column) -> ByPrompt:
    values = defaultdict(list)
    for clip in clips:
        if (value := clip.value(column)) is not None:
            values[clip.item.prompt].append(value)
        elif column.better and clip.outcomes[column.metric].failed:
            values[clip.item.prompt].append(FAILED)
    return values
