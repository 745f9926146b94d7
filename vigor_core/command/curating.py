"""The options of `vigor score` that select among its clips, and export the result."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from ..curation.dataset import export_dataset
from ..curation.markers import markers_otio
from ..curation.selection import CUTS, VERDICTS, Selection, selection_summary
from ..curation.table import scores_csv
from ..geometry.moves import CAMERA_MOVES
from ..reward.score import Score
from ..util.errors import VigorError
from ..util.files import atomic_write
from ..util.packages import check_installed
from ..video.clip import Clip
from .console import folder, percent, say


def _words(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def add_curating_options(parser: argparse.ArgumentParser) -> None:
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


def write_outputs(options: argparse.Namespace, clips: Sequence[Clip], scores: Sequence[Score]) -> bool:
    """Returns whether nothing had to be left out of the copies."""
    selection = selection_of(options)
    rejections = [selection.rejection_reason(score) for score in scores]
    if selects := selection != Selection():
        say(selection_summary(rejections))
    if options.csv:
        atomic_write(options.csv, scores_csv(clips, scores, rejections if selects else None))
    kept = [position for position, rejection in enumerate(rejections) if not rejection]
    if options.markers:
        atomic_write(
            options.markers, markers_otio([clips[i] for i in kept], [scores[i] for i in kept], options.markers.stem)
        )
    if options.copy_to:
        dataset = export_dataset([clips[i] for i in kept], options.copy_to, options.caption, percent("Copying"))
        say(dataset.summary(str(options.copy_to)))
        return not dataset.failures
    return True
