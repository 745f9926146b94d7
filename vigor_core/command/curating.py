"""The options of `vigor score` that choose its clips, select among them, and hand the result on."""

import argparse
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..curation.dataset import check_apart, export_dataset
from ..curation.markers import markers_otio
from ..curation.selection import CUTS, VERDICTS, Selection, selection_summary
from ..curation.shots import shots_of
from ..curation.table import scores_csv
from ..geometry.moves import CAMERA_MOVES
from ..preference.winners import winners_of
from ..reward.score import Score
from ..store.candidates import CandidateStore
from ..util.errors import VigorError
from ..util.files import atomic_write
from ..util.packages import check_installed
from ..util.words import counted
from ..video.clip import Clip, clips_at
from .console import folder, percent, say


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def add_curating_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to score").add_argument
    add("--split", action="store_true", help="split each video at its cuts, and take the shots in its place")
    add("--winners", action="store_true", help="each PATH is a candidate store: take the best video of each prompt")
    add("--winners-by", default="", metavar="NAME", help="the store's score to go by, if it has several")
    add = parser.add_argument_group("selection (a video must meet every condition)").add_argument
    add("--verdict", type=_words, action="extend", metavar="A,B", help=f"one of these: {', '.join(VERDICTS)}")
    add("--min-consistency", type=float, default=0.0, metavar="X", help="at least this, from 0 to 1")
    add("--move", type=_words, action="extend", metavar="A,B", help=f"one of these: {', '.join(CAMERA_MOVES)}")
    add("--cuts", choices=CUTS, default="any", help="only videos without a cut, or only those with one")
    add("--min-frames", type=int, default=0, metavar="N", help="at least this long")
    add("--no-stills", action="store_true", help="not one picture that is frozen, slid or zoomed")
    add = parser.add_argument_group("handing on").add_argument
    add("--copy-to", type=folder, metavar="FOLDER", help="copy the selection here, each with its caption as a .txt")
    add("--caption", default="", metavar="TEXT", help="for videos without a .txt of their own name beside them")
    add("--csv", type=Path, metavar="FILE.csv", help="write one row for each video, selected or not")
    add("--markers", type=Path, metavar="FILE.otio", help="write the selection as a timeline with its breaks marked")


def selection_of(options: argparse.Namespace) -> Selection:
    verdicts, moves = tuple(VERDICTS if options.verdict is None else options.verdict), tuple(options.move or ())
    return Selection(verdicts, options.min_consistency, moves, options.cuts, options.min_frames, not options.no_stills)


def check_outputs(options: argparse.Namespace) -> None:
    """Before any scoring, which may take hours."""
    for file, suffix in ((options.csv, ".csv"), (options.markers, ".otio")):
        # A video's name that follows the option by mistake must not be overwritten.
        if file and (file.suffix.lower() != suffix or file.is_dir()):
            raise VigorError(
                f"'{file}' cannot take the {suffix[1:].upper()} output. Name a file that ends in {suffix}."
            )
    if options.markers:
        check_installed("opentimelineio")
    if options.caption and not options.copy_to:
        raise VigorError("--caption applies only with --copy-to.")


def _video_outputs(options: argparse.Namespace) -> list[Path]:
    return [output.resolve() for output in (options.copy_to, options.overlays) if output]


def _sources_at(path: Path | str, mask: Any, outputs: list[Path]) -> list[Clip]:
    """What an earlier run wrote into a subfolder is no source."""
    clips = clips_at(path, mask, say)
    for output in (output for output in outputs if output.is_relative_to(Path(path).resolve())):
        sources = [clip for clip in clips if not Path(clip.name).resolve().is_relative_to(output)]
        if not sources:
            raise VigorError(f"'{output}' holds all the sources, so nothing is written there. Name another folder.")
        if len(sources) < len(clips):
            say(f"Left out {counted(len(clips) - len(sources), 'video')} in '{output.name}': this run writes there.")
        clips = sources
    return clips


def chosen_clips(options: argparse.Namespace, mask: Any) -> list[Clip]:
    clips: list[Clip] = []
    for path in options.paths:
        if options.winners or options.winners_by:
            winners = winners_of(CandidateStore(path), options.winners_by, percent("Choosing"))
            say(winners.summary())
            clips += (clip if mask is None else replace(clip, mask=mask) for clip in winners.clips)
        else:
            clips += _sources_at(path, mask, _video_outputs(options))
    if not clips:
        raise VigorError("No prompt has a winner. Generate more seeds.")
    if options.copy_to:
        check_apart(clips, options.copy_to)
    return [shot for shots in shots_of(clips, percent("Splitting")) for shot in shots] if options.split else clips


def hand_on(options: argparse.Namespace, clips: Sequence[Clip], scores: Sequence[Score]) -> None:
    selection = selection_of(options)
    objections = [selection.objection(score) for score in scores]
    if selects := selection != Selection():
        say(selection_summary(objections))
    if options.csv:
        atomic_write(options.csv, scores_csv(clips, scores, objections if selects else None))
    kept = [position for position, objection in enumerate(objections) if not objection]
    if options.markers:
        atomic_write(
            options.markers, markers_otio([clips[i] for i in kept], [scores[i] for i in kept], options.markers.stem)
        )
    if options.copy_to:
        dataset = export_dataset([clips[i] for i in kept], options.copy_to, options.caption, percent("Copying"))
        say(dataset.summary(str(options.copy_to)))
