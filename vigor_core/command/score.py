"""Score videos and rank them, best first. Exits with 1 if any video is unreadable; the others are still scored."""

import argparse
import json
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..drawing.sheets import KINDS, sheets
from ..reward.export import point_error_file
from ..reward.protocol import RewardModel
from ..reward.score import Score, doubt, ranking
from ..store.scores import ScoreStore
from ..util.errors import ClipError, VigorError
from ..util.files import atomic_write, file_hash, short_hash
from ..util.processes import Processes
from ..util.progress import Progress
from ..util.threads import map_in_threads
from ..video.clip import Clip, clips_at
from .console import folder, output_stems, printable, say
from .reward_options import add_reward_options, reward_model


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a video, an animated WebP or GIF, a folder of frames or of videos")
    add("--json", action="store_true", help="print one JSON object for each video, in the order given")
    add(
        "--pictures", type=folder, metavar="FOLDER", help="write pictures of each video's set, heatmaps and errors here"
    )
    add("--points", type=folder, metavar="FOLDER", help="write each point's error here, as one CSV file for each video")
    add("--mask", type=Path, metavar="IMAGE", help="white marks what to leave out, such as sky")
    add("--cache", type=folder, metavar="FOLDER", help="keep each score here, so that a second run resumes")
    add_reward_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace, processes: Processes) -> int:
    mask = None if options.mask is None else np.asarray(Image.open(options.mask).convert("L"))
    clips = [clip for path in options.paths for clip in clips_at(path, mask)]
    model = reward_model(options)
    if (options.points or options.pictures) and not model.follows_points:
        raise VigorError("--points and --pictures need --reward pointwise, since the others follow no points.")
    for output in filter(None, (options.pictures, options.points)):
        output.mkdir(parents=True, exist_ok=True)
    stems, store = output_stems(clips), ScoreStore(options.cache)

    def work(clip: Clip, progress: Progress) -> Score:
        files = {kind: options.pictures / f"{stems[clip.name]}.{kind}.jpg" for kind in KINDS if options.pictures}
        if options.points:
            files["points"] = options.points / f"{stems[clip.name]}.points.csv"
        if not files:
            return store.score(clip, model, progress)
        try:
            return _score_with_files(store, clip, model, files, progress)
        except ClipError as error:
            return Score.unreadable(model.name, error)

    own, scores = processes.shard(clips), []
    for clip, score in zip(own, map_in_threads(work, own, model.threads), strict=True):
        scores.append(score)
        say(f"[{len(scores)}/{len(own)}] {printable(score.message or clip.name)}")
        if options.json and processes.size == 1:
            print(json.dumps(_record(clip, score)), flush=True)
    scores = processes.gather(scores)
    if processes.is_main_process and options.json and doubt(scores):
        say(doubt(scores))
    if processes.is_main_process and not options.json:
        print(_table(clips, scores))
    elif processes.is_main_process and processes.size > 1:
        print("\n".join(map(json.dumps, map(_record, clips, scores))))
    return int(any(score.status == "unreadable" for score in scores))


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
    store.write(content, fingerprint, found.score.as_dict())
    store.write(content, files_fingerprint, contents())
    return found.score


def _record(clip: Clip, score: Score) -> dict[str, Any]:
    if score.status == "unreadable":
        return {"clip": clip.name, "status": "unreadable", "reward": None, "error_px": None, "message": score.message}
    return {"clip": clip.name, **{key: value for key, value in score.as_dict().items() if key != "message"}}


def _table(clips: list[Clip], scores: list[Score]) -> str:
    def figure(value: float | None, digits: int) -> str:
        return "-" if value is None else f"{value:.{digits}f}"

    lines = [f"{'rank':>4}  {'verdict':<17}  {'reward':>6}  {'consistency':>11}  {'error px':>8}  video"]
    for place, index in enumerate(ranking(scores), 1):
        score = scores[index]
        reward = None if score.status == "unreadable" else score.reward
        figures = f"{figure(reward, 3):>6}  {figure(score.consistency, 2):>11}"
        figures += f"  {figure(score.error_px, 2):>8}"
        lines.append(f"{place:>4}  {score.full_label:<17}  {figures}  {printable(clips[index].name)}")
        notes = score.message or score.reason, score.moves and f"Camera: {', '.join(score.moves)}."
        lines += [f"{'':6}{printable(note)}" for note in notes if note]
    return "\n".join(filter(None, [*lines, doubt(scores), f"Reward model: {scores[0].model}"]))
