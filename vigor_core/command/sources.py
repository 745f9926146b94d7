"""The clips that `vigor score` is to score."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..curation.dataset import check_apart
from ..curation.shots import shots_of
from ..preference.winners import winners_of
from ..store.candidates import CandidateStore
from ..util.errors import VigorError
from ..video.clip import Clip, clips_at
from ..video.paths import OUTPUT_MARK
from .console import percent, say


def add_source_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("what to score").add_argument
    add("--split", action="store_true", help="split each video at its cuts, and take the shots in its place")
    add("--winners", action="store_true", help="each PATH is a candidate store: take the best video of each prompt")
    add("--winners-by", default="", metavar="NAME", help="the store's score to go by, if it has several")


def chosen_clips(options: argparse.Namespace, mask: Any) -> list[Clip]:
    clips: list[Clip] = []
    for path in options.paths:
        if options.winners or options.winners_by:
            winners = winners_of(CandidateStore(path), options.winners_by, percent("Choosing"))
            say(winners.summary())
            clips += (clip if mask is None else replace(clip, mask=mask) for clip in winners.clips)
        else:
            clips += clips_at(path, mask, say)
    if not clips:
        raise VigorError("No prompt has a winner. Generate more seeds.")
    if options.copy_to:
        check_apart(clips, options.copy_to)
    for output in filter(None, (options.copy_to, options.overlays)):
        _keep_from_later_runs(output, options.paths, clips)
    return [shot for shots in shots_of(clips, percent("Splitting")) for shot in shots] if options.split else clips


def _keep_from_later_runs(output: Path, sources: list[str], clips: list[Clip]) -> None:
    """Videos that are written inside a tree must not count among its sources the next time."""
    if any(output.resolve().is_relative_to(Path(source).resolve()) for source in sources):
        check_apart(clips, output)
        output.mkdir(parents=True, exist_ok=True)
        (output / OUTPUT_MARK).touch()
