"""Score clips and rank them, best first. Exits with 1 if any clip is unreadable; the others are still scored."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..drawing.sheets import sheets
from ..errors import ClipError, VigorError
from ..files import file_name_for, write_whole
from ..progress import Progress
from ..reward.batch import for_each_clip, threads_for
from ..reward.export import point_error_file
from ..reward.models import RewardModel, inspect
from ..reward.pointwise import PointwiseReward
from ..reward.score import Score, ranking
from ..video.clip import Clip
from ..video.paths import clip_paths
from .reward_options import add_reward_options, reward_model


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a video, an animated WebP or GIF, a folder of frames or of videos")
    add("--json", action="store_true", help="print one JSON object for each clip, in the order given")
    add("--pictures", type=Path, metavar="FOLDER", help="write each clip's heatmaps and error overlays here")
    add("--points", type=Path, metavar="FOLDER", help="write each point's error here, as one CSV file for each clip")
    add("--mask", type=Path, metavar="IMAGE", help="white marks what to leave out, such as sky")
    add_reward_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace) -> int:
    mask = None if options.mask is None else np.asarray(Image.open(options.mask).convert("L"))
    clips = [
        Clip.open(given if path == Path(given) else path, mask)
        for given in options.paths
        for path in clip_paths(Path(given))
    ]
    model = reward_model(options)
    if (options.points or options.pictures) and not isinstance(model, PointwiseReward):
        raise VigorError("--points and --pictures need --reward pointwise, since the others follow no points.")
    for folder in filter(None, (options.pictures, options.points)):
        folder.mkdir(parents=True, exist_ok=True)
    stems = _stems(clips)

    def work(clip: Clip, progress: Progress) -> Score:
        try:
            return _score(model, clip, stems[clip.name], options, progress)
        except ClipError as error:
            return Score.unreadable(model.name, error)

    scores = []
    for clip, score in zip(clips, for_each_clip(work, clips, threads_for(model)), strict=True):
        scores.append(score)
        print(f"[{len(scores)}/{len(clips)}] {_printable(score.message or clip.name)}", file=sys.stderr)
        if options.json:
            print(json.dumps(_record(clip, score)), flush=True)
    if not options.json:
        print(_table(clips, scores))
    return int(any(score.message for score in scores))


def _score(model: RewardModel, clip: Clip, stem: str, options: argparse.Namespace, progress: Progress) -> Score:
    if options.points and isinstance(model, PointwiseReward):
        with point_error_file(options.points / f"{stem}.points.csv") as write:
            found = model.inspect(clip, progress, write)
    else:
        found = inspect(model, clip, progress)
    if options.pictures and found.worst:
        for kind, data in sheets(found.worst, columns=5, captions=True).items():
            write_whole(options.pictures / f"{stem}.{kind}.jpg", data)
    return found.score


def _stems(clips: list[Clip]) -> dict[str, str]:
    """A file name for each clip's outputs. Clips of the same name are numbered."""
    stems: dict[str, str] = {}
    used: Counter[str] = Counter()
    for name in dict.fromkeys(clip.name for clip in clips):
        stem = file_name_for(Path(name).resolve().stem)
        used[stem.casefold()] += 1
        stems[name] = stem if used[stem.casefold()] == 1 else f"{stem}.{used[stem.casefold()]}"
    return stems


def _record(clip: Clip, score: Score) -> dict[str, Any]:
    if score.message:
        return {"clip": clip.name, "status": "unreadable", "reward": None, "error_px": None, "message": score.message}
    return {"clip": clip.name, **{key: value for key, value in score.as_dict().items() if key != "message"}}


def _table(clips: list[Clip], scores: list[Score]) -> str:
    lines = [f"{'rank':>4}  {'reward':>6}  {'error px':>8}  {'motion':>6}  {'status':<10}  clip"]
    for place, index in enumerate(ranking(scores), 1):
        score = scores[index]
        error = "-" if score.error_px is None else f"{score.error_px:.2f}"
        motion = "-" if score.motion is None else f"{score.motion:.0f}"
        reward, status = ("-", "unreadable") if score.message else (f"{score.reward:.3f}", score.status)
        lines.append(f"{place:>4}  {reward:>6}  {error:>8}  {motion:>6}  {status:<10}  {_printable(clips[index].name)}")
        notes = [score.message] if score.message else [str(found) for found in score.breaks]
        notes[3:] = [f"and {len(notes) - 3} more; see --json"] if len(notes) > 4 else notes[3:]
        lines += [f"{'':46}{_printable(note)}" for note in notes]
    return "\n".join([*lines, f"Reward model: {scores[0].model}"])


def _printable(text: str) -> str:
    """A file's name must not send control codes to the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)
