"""Score videos and rank them, best first. Exits with 1 if any video is unreadable; the others are still scored."""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..curation.selection import Selection
from ..drawing.fault_video import write_overlay_video
from ..drawing.sheets import KINDS, sheets
from ..reward.export import point_error_file
from ..reward.protocol import RewardModel
from ..reward.score import Score, doubt, ranking
from ..store.scores import ScoreStore
from ..util.errors import ClipError, VigorError
from ..util.files import atomic_write, file_hash, short_hash
from ..util.processes import Processes
from ..util.progress import Progress, sub_progress
from ..util.threads import map_in_threads
from ..video.clip import Clip
from ..video.names import readable_names
from .console import folder, output_stems, printable, say
from .curating import add_curating_options, check_outputs, selection_of, write_outputs
from .reward_options import add_reward_options, reward_model
from .sources import add_source_options, chosen_clips


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a video, an animated WebP or GIF, a folder of frames, or a tree")
    add("--json", action="store_true", help="print one JSON object for each video, in the order given")
    add(
        "--pictures", type=folder, metavar="FOLDER", help="write pictures of each video's set, heatmaps and errors here"
    )
    add(
        "--overlays", type=folder, metavar="FOLDER", help="write each video here with its faults drawn on, and a legend"
    )
    add("--points", type=folder, metavar="FOLDER", help="write each point's error here, as one CSV file for each video")
    add("--mask", type=Path, metavar="IMAGE", help="white marks what to leave out, such as sky")
    add("--cache", type=folder, metavar="FOLDER", help="keep each score here, so that a second run resumes")
    add_source_options(parser)
    add_curating_options(parser)
    add_reward_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace, processes: Processes) -> int:
    check_outputs(options)
    selection, mask, model = selection_of(options), _read_mask(options.mask), reward_model(options)
    if (options.points or options.pictures or options.overlays) and not model.follows_points:
        raise VigorError("--points, --pictures and --overlays need --reward pointwise. The others follow no points.")
    clips = chosen_clips(options, mask)
    for output in filter(None, (options.pictures, options.points, options.overlays)):
        output.mkdir(parents=True, exist_ok=True)
    stems, store = output_stems(clips), ScoreStore(options.cache)
    names = dict(zip((clip.name for clip in clips), readable_names(clips), strict=True))

    def work(clip: Clip, progress: Progress) -> Score:
        files = {kind: options.pictures / f"{stems[clip.name]}.{kind}.jpg" for kind in KINDS if options.pictures}
        if options.points:
            files["points"] = options.points / f"{stems[clip.name]}.points.csv"
        if options.overlays:
            files["overlay"] = options.overlays / f"{names[clip.name]}.overlay.mp4"
        if not files:
            return store.score(clip, model, progress)
        try:
            return _score_with_files(store, clip, model, files, progress)
        except ClipError as error:
            return Score.unreadable(model.name, error)

    def as_json(clip: Clip, score: Score) -> str:
        return json.dumps(_record(clip, score, selection))

    own, scores = processes.shard(clips), []
    for clip, score in zip(own, map_in_threads(work, own, model.threads), strict=True):
        selection.rejection_reason(score)  # A reward that cannot be selected by is refused at the first clip.
        scores.append(score)
        say(f"[{len(scores)}/{len(own)}] {printable(score.message or clip.name)}")
        if options.json and processes.size == 1:
            print(as_json(clip, score), flush=True)
    scores = processes.gather(scores)
    if processes.is_main_process:
        if not options.json:
            print(_table(clips, scores, selection), flush=True)
        elif processes.size > 1:
            print("\n".join(map(as_json, clips, scores)))
        if options.json and doubt(scores):
            say(doubt(scores))
        if not write_outputs(options, clips, scores):
            return 1
    return int(any(score.status == "unreadable" for score in scores))


def _read_mask(path: Path | None) -> np.ndarray | None:
    try:
        return None if path is None else np.asarray(Image.open(path).convert("L"))
    except OSError as error:
        raise VigorError(f"The mask '{path}' cannot be read as an image. Name a PNG or JPEG file.") from error


def _score_with_files(
    store: ScoreStore, clip: Clip, model: RewardModel, files: dict[str, Path], progress: Progress
) -> Score:
    """A stored score serves only while the files still hold what was written for this very clip."""

    def contents() -> dict[str, str | None]:
        return {kind: file_hash(path) if path.is_file() else None for kind, path in files.items()}

    # Without a cache, the time for the fingerprints is spared.
    content, fingerprint = (clip.fingerprint, model.fingerprint) if store.folder else ("", "")
    files_fingerprint = short_hash(fingerprint, list(files))
    if (score := store.find(content, fingerprint)) and store.read(content, files_fingerprint) == contents():
        return score
    with point_error_file(files["points"]) if "points" in files else nullcontext() as write_points:
        found = model.inspect(clip, progress, write_points)
    if files.keys() >= set(KINDS) and found.worst and found.evidence:
        for kind, data in sheets(found.worst, found.evidence, columns=5, captions=True).items():
            atomic_write(files[kind], data)
    if "overlay" in files:
        write_overlay_video(files["overlay"], clip, found.score, found.marks, sub_progress(progress, 1, 1))
    store.keep(content, fingerprint, found)
    store.write(content, files_fingerprint, contents())
    return found.score


def _record(clip: Clip, score: Score, selection: Selection) -> dict[str, Any]:
    record: dict[str, Any] = {"clip": clip.name}
    if clip.part_of or clip.caption is not None:  # Then its name is no path.
        record |= {"file": str(clip.path), "first_frame": clip.first_frame}
    if selection != Selection():
        record["selected"] = not selection.rejection_reason(score)
    if score.status == "unreadable":
        return {**record, "status": "unreadable", "reward": None, "error_px": None, "message": score.message}
    return {**record, **{key: value for key, value in score.as_dict().items() if key != "message"}}


def _table(clips: list[Clip], scores: list[Score], selection: Selection) -> str:
    def figure(value: float | None, digits: int) -> str:
        return "-" if value is None else f"{value:.{digits}f}"

    lines = [f"{'rank':>4}  {'verdict':<17}  {'reward':>6}  {'consistency':>11}  {'error px':>8}  video"]
    for place, index in enumerate(ranking(scores), 1):
        score = scores[index]
        reward = None if score.status == "unreadable" else score.reward
        figures = f"{figure(reward, 3):>6}  {figure(score.consistency, 2):>11}"
        figures += f"  {figure(score.error_px, 2):>8}"
        lines.append(f"{place:>4}  {score.full_label:<17}  {figures}  {printable(clips[index].name)}")
        rejection = selection != Selection() and selection.rejection_reason(score)
        notes = (
            score.message or score.reason,
            score.moves and f"Camera: {', '.join(score.moves)}.",
            rejection and f"Left out: {rejection}.",
        )
        lines += [f"{'':6}{printable(note)}" for note in notes if note]
    return "\n".join(filter(None, [*lines, doubt(scores), f"Reward model: {scores[0].model}"]))
