"""Write clips for VBench's custom-input mode, and read what it says of them."""

import json
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath

from ..util.errors import ClipError, VigorError
from ..util.files import atomic_copy, commit, temp_file
from ..util.progress import Progress, silent, with_progress
from ..video.clip import Clip
from ..video.encode import write_video
from ..video.stills import displayed_size, upright
from .outcome import Outcome

# Each dimension's column, and the values for one video that stand for 0 and 100%. VBench's own scripts set the ranges.
DIMENSIONS = {
    "subject_consistency": ("vbench_sc", 0.1462, 1.0),
    "background_consistency": ("vbench_bc", 0.2615, 1.0),
    "motion_smoothness": ("vbench_ms", 0.706, 0.9975),
    "dynamic_degree": ("vbench_dd", 0.0, 1.0),
    "aesthetic_quality": ("vbench_aq", 0.0, 1.0),
    "imaging_quality": ("vbench_iq", 0.0, 100.0),
}
_IN_TOTAL = ("vbench_sc", "vbench_bc", "vbench_ms", "vbench_aq", "vbench_iq")  # As in the paper's Table 1.
_WAITING = "Run VBench on the report's vbench/videos, with its vbench folder as --output_path. Then evaluate again."


def exchange_with_vbench(clips: Mapping[str, Clip], folder: Path, progress: Progress = silent) -> dict[str, Outcome]:
    """Put each clip in `videos` as KEY-0.mp4, and give its values from any results below `folder`."""
    results, outcomes = _read_results(folder), {}
    for (key, clip), _ in with_progress(list(clips.items()), progress):
        video = folder / "videos" / f"{key}-0.mp4"
        try:
            if not video.exists():
                _write(clip, video)
        except ClipError as error:
            outcomes[key] = Outcome({}, "unreadable", str(error))
            continue
        values = results.get(video.name, {})
        if all(name in values for name in _IN_TOTAL):
            values["vbench_total"] = sum(values[name] for name in _IN_TOTAL) / len(_IN_TOTAL)
        outcomes[key] = Outcome(values) if values else Outcome({}, "waiting", _WAITING)
    return outcomes


def _write(clip: Clip, video: Path) -> None:
    if isinstance(clip.source, Path) and clip.source.suffix.lower() == ".mp4" and clip.source.is_file():
        atomic_copy(clip.source, video)
        return
    times = [picture.time for picture in clip.pictures()]
    with temp_file(video.parent, ".mp4") as scratch:
        frames = (upright(picture, displayed_size(picture)) for picture in clip.pictures())
        write_video(scratch, frames, (len(times) - 1) / (times[-1] - times[0]), crf=10)
        commit(scratch, video)


def _read_results(folder: Path) -> dict[str, dict[str, float]]:
    """By file name, since VBench may have run on another machine. A later file overrules an earlier one."""
    results: dict[str, dict[str, float]] = defaultdict(dict)
    for path in sorted(folder.rglob("*eval_results.json"), key=lambda path: path.stat().st_mtime):
        try:
            found = json.loads(path.read_bytes())
            for dimension in DIMENSIONS.keys() & found.keys():
                column, low, high = DIMENSIONS[dimension]
                for video in found[dimension][1]:
                    if not (value := float(video["video_results"])) <= 1.5 * high:
                        raise ValueError(f"{dimension} is {value}")
                    results[PureWindowsPath(video["video_path"]).name][column] = 100 * (value - low) / (high - low)
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise VigorError(
                f"'{path.name}' is not a result of VBench 0.1.5 ({error}). Remove it, and run VBench again."
            ) from error
    return results
