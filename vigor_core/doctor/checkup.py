"""The doctor's whole report."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..reward.pointwise import PRESETS, PointwiseReward
from ..util.errors import VigorError
from ..util.packages import optional_imports
from ..util.progress import Progress, silent, sub_progress, with_progress
from ..video.clip import Clip
from . import inventory
from .trials import agreement, rendered_clips, trial


@dataclass(frozen=True)
class Line:
    text: str
    problem: bool = False


def check_up(
    files: dict[str, list[Path]],
    ranking: bool = True,
    device: Any = None,
    host: Callable[[Any], Any] = lambda network: network,
    progress: Progress = silent,
) -> Iterator[Line]:
    """`files` go by ComfyUI's names for their folders. `host` hands a network to whoever manages memory."""
    sections = {"Versions": inventory.versions(), "Device": inventory.devices(), "Models": inventory.model_files(files)}
    for title, lines in sections.items():
        yield from map(Line, [title, *(f"  {line}" for line in lines)])
    if not ranking:
        return
    yield Line("Ranking of rendered videos")
    clips = rendered_clips(sub_progress(progress, 0, 0.1))
    networks = [(kind, path) for kind in ("vggt", "cotracker") for path in files.get(kind, [])]
    for found, step in with_progress([None, *networks], sub_progress(progress, 0.1, 1)):
        name = "classic" if found is None else f"{found[0]} ({found[1].name})"
        try:
            yield from _both_presets(name, {} if found is None else _parts(*found, device, host), clips, step)
        except (VigorError, RuntimeError) as error:  # torch's errors too, such as a device that is too small.
            yield Line(f"  {name} FAILS to run: {error}", problem=True)
    if not networks:
        yield Line("  There are no VGGT or CoTracker3 weights, so only the classic back end was tested.")


@optional_imports()
def _parts(kind: str, path: Path, device: Any, host: Callable[[Any], Any]) -> dict[str, Any]:
    from ..geometry.cotracker import CoTracker, load_cotracker
    from ..geometry.vggt import VggtBackend, load_vggt

    if kind == "vggt":
        return {"backend": VggtBackend(host(load_vggt(path, device)))}
    return {"tracker": CoTracker(host(load_cotracker(path, device)))}


def _both_presets(name: str, parts: dict[str, Any], clips: list[Clip], progress: Progress) -> Iterator[Line]:
    trials = []
    for preset, step in with_progress(PRESETS, progress):
        trials.append(trial(PointwiseReward(preset=preset, **parts), clips, bool(parts), step))
        yield Line(f"  {name}, {preset} preset: {trials[-1]}", bool(trials[-1].mistakes))
    yield Line(f"  {name}, default against paper: {agreement(*trials)}")
