"""The doctor's whole examination."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from ..geometry.flow import FlowTracker
from ..reward.pointwise import PRESETS, PointwiseReward
from ..util.errors import VigorError
from ..util.packages import optional_imports
from ..util.progress import Progress, silent, sub_progress, with_progress
from ..video.clip import Clip
from . import inventory
from .findings import Finding
from .footage import LEGEND, FootageResult, recommendation, samples_of, try_on_footage
from .trials import agreement, rendered_clips, trial
from .workflows import damaged_files, readiness

FOOTAGE, WORKFLOWS, MISSING, RANKING = "Your footage", "Workflows", "Missing models", "Ranking of rendered videos"
SECTIONS = (FOOTAGE, WORKFLOWS, MISSING, "Optional packages", RANKING, "Model files", "Device", "Versions")
_FAILURES = (VigorError, RuntimeError)  # torch's errors too, such as a device that is too small.

Parts = Callable[[], dict[str, Any]]
"""Loads a reward model's back end and tracker."""


@dataclass(frozen=True)
class Installation:
    files_in: Callable[[str], list[Path]]
    """By ComfyUI's name for a folder of models."""
    device: Any = None
    dtype: Any = None
    host: Callable[[Any], Any] = lambda network: network
    """Hands a network to whoever manages memory."""
    depth_anything: Callable[[Path], Any] | None = None
    """Loads it as a back end. Only ComfyUI can."""
    node_types: Collection[str] | None = None
    knows_models_folder: bool = True

    def back_ends(self) -> dict[str, Callable[[], Any]]:
        found = {f"vggt ({path.name})": partial(self._vggt, path) for path in self.files_in("vggt")}
        for path in self.files_in("geometry_estimation"):
            if self.depth_anything and inventory.is_depth_anything(path):
                found[f"depth anything 3 ({path.name})"] = partial(self.depth_anything, path)
        return dict(found)

    def trackers(self) -> dict[str, Callable[[], Any]]:
        return {
            f"cotracker ({path.name})": cache(partial(self._cotracker, path)) for path in self.files_in("cotracker")
        }

    @optional_imports()
    def _vggt(self, path: Path) -> Any:
        from ..geometry.vggt import VggtBackend, load_vggt

        return VggtBackend(self.host(load_vggt(path, self.device, self.dtype)))

    @optional_imports()
    def _cotracker(self, path: Path) -> Any:
        from ..geometry.cotracker import CoTracker, load_cotracker

        return CoTracker(self.host(load_cotracker(path, self.device)))


def check_up(
    installation: Installation, ranking: bool = True, footage: Sequence[Clip] = (), progress: Progress = silent
) -> Iterator[Finding]:
    yield from inventory.packages()
    yield from (Finding("Device", line) for line in inventory.devices())
    damaged = damaged_files(installation.files_in)
    yield from (Finding(MISSING, f"'{file}' is empty or cut off. Download it again.", True) for file in damaged)

    def whole_files_in(folder: str) -> list[Path]:
        return [file for file in installation.files_in(folder) if file not in damaged]

    yield from inventory.model_files(whole_files_in)
    if installation.knows_models_folder:
        workflows, models = readiness(whole_files_in, installation.node_types)
        yield from (Finding(WORKFLOWS, line) for line in workflows)
        yield from (Finding(MISSING, line) for line in models)
    else:
        yield Finding(WORKFLOWS, "To see which can run, name ComfyUI's models folder with --models.")
    split = 1.0 if not footage else 0.3 if ranking else 0.0
    if ranking:
        yield from _rank_rendered(installation, sub_progress(progress, 0, split))
    if footage:
        yield from _compare_on_footage(installation, footage, sub_progress(progress, split, 1))


def _rank_rendered(installation: Installation, progress: Progress) -> Iterator[Finding]:
    clips = rendered_clips(sub_progress(progress, 0, 0.1))
    parts: dict[str, Parts] = {"classic": dict}
    for role, loaders in (("backend", installation.back_ends()), ("tracker", installation.trackers())):
        parts |= {name: partial(_as_part, role, load) for name, load in loaders.items()}
    for (name, load), step in with_progress(list(parts.items()), sub_progress(progress, 0.1, 1)):
        try:
            yield from _both_presets(name, load(), clips, step)
        except _FAILURES as error:
            yield Finding(RANKING, f"{name} FAILS to run: {error}", problem=True)
    if len(parts) == 1:
        yield Finding(RANKING, "No other back end or tracker has weights here, so only the classic one was tested.")


def _as_part(role: str, load: Callable[[], Any]) -> dict[str, Any]:
    return {role: load()}


def _both_presets(name: str, parts: dict[str, Any], clips: list[Clip], progress: Progress) -> Iterator[Finding]:
    trials = []
    for preset, step in with_progress(PRESETS, progress):
        trials.append(trial(PointwiseReward(preset=preset, **parts), clips, bool(parts), step))
        yield Finding(RANKING, f"{name}, {preset} preset: {trials[-1]}", bool(trials[-1].mistakes))
    yield Finding(RANKING, f"{name}, default against paper: {agreement(*trials)}")


def _compare_on_footage(installation: Installation, clips: Sequence[Clip], progress: Progress) -> Iterator[Finding]:
    """Each back end with each tracker. Only one back end is loaded at a time."""
    samples, notes = samples_of(clips, sub_progress(progress, 0, 0.1))
    results: list[FootageResult] = []
    back_ends = {"classic": lambda: PointwiseReward().backend, **installation.back_ends()} if samples else {}
    trackers = installation.trackers()
    for (name, load), step in with_progress(list(back_ends.items()), sub_progress(progress, 0.1, 1)):
        pairings: dict[str, Callable[[], Any]] = {name: lambda: None}
        if name.startswith("vggt"):
            pairings[f"{name} with optical flow, in one pass"] = FlowTracker
        pairings |= {f"{name} with {tracker}": each for tracker, each in trackers.items()}
        back_end = cache(load)
        for (pairing, tracker), own in with_progress(list(pairings.items()), step):
            try:
                results.append(try_on_footage(pairing, PointwiseReward(back_end(), tracker()), samples, own))
                yield Finding(FOOTAGE, str(results[-1]))
            except _FAILURES as error:
                yield Finding(FOOTAGE, f"{pairing} FAILS to run: {error}", problem=True)
    if results:
        yield Finding(FOOTAGE, recommendation(results))
        yield Finding(FOOTAGE, LEGEND)
    elif not samples:
        yield Finding(FOOTAGE, "None of your footage can be judged. Give videos in which the set is in view.", True)
    yield from (Finding(FOOTAGE, note) for note in notes)
