"""Score clips and rank them, best first. Exits with 1 if any clip is unreadable; the others are still scored."""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from ..drawing.sheets import sheets
from ..errors import ClipError, VigorError
from ..files import file_hash, write_whole
from ..progress import Progress
from ..reward.batch import for_each_clip, threads_for
from ..reward.export import point_error_file
from ..reward.memo import Memo, clip_key
from ..reward.models import RewardModel, inspect
from ..reward.pointwise import PointwiseReward
from ..reward.score import Score, doubt, ranking
from ..team import Team
from ..video.clip import Clip, clips_at
from .console import folder, output_stems, printable, say
from .reward_options import add_reward_options, reward_model


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="+", metavar="PATH", help="a video, an animated WebP or GIF, a folder of frames or of videos")
    add("--json", action="store_true", help="print one JSON object for each clip, in the order given")
    add("--pictures", type=folder, metavar="FOLDER", help="write pictures of each clip's set, heatmaps and errors here")
    add("--points", type=folder, metavar="FOLDER", help="write each point's error here, as one CSV file for each clip")
    add("--mask", type=Path, metavar="IMAGE", help="white marks what to leave out, such as sky")
    add("--cache", type=folder, metavar="FOLDER", help="keep each score here, so that a second run resumes")
    add_reward_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace, team: Team) -> int:
    mask = None if options.mask is None else np.asarray(Image.open(options.mask).convert("L"))
    clips = [clip for path in options.paths for clip in clips_at(path, mask)]
    model = reward_model(options)
    if (options.points or options.pictures) and not isinstance(model, PointwiseReward):
        raise VigorError("--points and --pictures need --reward pointwise, since the others follow no points.")
    for output in filter(None, (options.pictures, options.points)):
        output.mkdir(parents=True, exist_ok=True)
    stems, memo = output_stems(clips), Memo(options.cache)
    settings = model.name, options.mask and file_hash(options.mask), str(options.points), str(options.pictures)

    def work(clip: Clip, progress: Progress) -> Score:
        def compute() -> dict[str, Any]:
            return _score(model, clip, stems[clip.name], options, progress).as_dict()

        try:
            return Score.from_dict(memo.get(clip_key(clip), settings, compute))
        except ClipError as error:
            return Score.unreadable(model.name, error)

    own, scores = team.share(clips), []
    for clip, score in zip(own, for_each_clip(work, own, threads_for(model)), strict=True):
        scores.append(score)
        say(f"[{len(scores)}/{len(own)}] {printable(score.message or clip.name)}")
        if options.json and team.size == 1:
            print(json.dumps(_record(clip, score)), flush=True)
    scores = team.gather(scores)
    if team.leads and options.json and doubt(scores):
        say(doubt(scores))
    if team.leads and not options.json:
        print(_table(clips, scores))
    elif team.leads and team.size > 1:
        print("\n".join(map(json.dumps, map(_record, clips, scores))))
    return int(any(score.message for score in scores))


def _score(model: RewardModel, clip: Clip, stem: str, options: argparse.Namespace, progress: Progress) -> Score:
    if options.points and isinstance(model, PointwiseReward):
        with point_error_file(options.points / f"{stem}.points.csv") as write:
            found = model.inspect(clip, progress, write)
    else:
        found = inspect(model, clip, progress)
    if options.pictures and found.worst and found.evidence:
        for kind, data in sheets(found.worst, found.evidence, columns=5, captions=True).items():
            write_whole(options.pictures / f"{stem}.{kind}.jpg", data)
    return found.score


def _record(clip: Clip, score: Score) -> dict[str, Any]:
    if score.message:
        return {"clip": clip.name, "status": "unreadable", "reward": None, "error_px": None, "message": score.message}
    return {"clip": clip.name, **{key: value for key, value in score.as_dict().items() if key != "message"}}


def _table(clips: list[Clip], scores: list[Score]) -> str:
    def figure(value: float | None, digits: int) -> str:
        return "-" if value is None else f"{value:.{digits}f}"

    lines = [f"{'rank':>4}  {'verdict':<17}  {'reward':>6}  {'consistency':>11}  {'error px':>8}  clip"]
    for place, index in enumerate(ranking(scores), 1):
        score = scores[index]
        figures = f"{figure(None if score.message else score.reward, 3):>6}  {figure(score.consistency, 2):>11}"
        figures += f"  {figure(score.error_px, 2):>8}"
        lines.append(f"{place:>4}  {score.full_label:<17}  {figures}  {printable(clips[index].name)}")
        notes = score.message or score.reason, score.moves and f"Camera: {', '.join(score.moves)}."
        lines += [f"{'':6}{printable(note)}" for note in notes if note]
    return "\n".join(filter(None, [*lines, doubt(scores), f"Reward model: {scores[0].model}"]))
