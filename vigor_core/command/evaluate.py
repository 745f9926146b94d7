"""Compare sets of videos. Each PATH is one row, and the first is the baseline. Exits with 1 if one is unreadable."""

import argparse
import io
import json
from pathlib import Path

from PIL import Image

from ..drawing.matches import disparity_picture, match_picture
from ..drawing.report_page import write_report
from ..drawing.tables import LEGEND, glossary, report_tables, turned
from ..evaluation.metrics import ABOUT, DEFAULT_METRICS
from ..evaluation.report import Report, evaluate
from ..evaluation.sets import ClipSet, best_of_n, entries_in, set_of_files, sets_at
from ..evaluation.stereo import StereoPair
from ..geometry.types import Backend
from ..reconstruction.files import write_colmap
from ..reconstruction.scene import reconstruct_from_depth
from ..reconstruction.sfm import reconstruct
from ..store.candidates import CandidateStore
from ..util.errors import VigorError
from ..util.files import atomic_write, file_name_for
from ..util.packages import check_installed
from ..util.processes import Processes
from ..video.clip import Clip
from .console import chosen_device, folder, output_stems, percent, printable, say
from .latents import add_vae_option, decode_latents
from .reward_options import add_reward_options, chosen_lpips, reward_model


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paths", nargs="*", metavar="PATH", help="a video, a folder of videos, or a candidate store")
    add("--set", nargs="+", action="append", default=[], metavar=("NAME", "PATH"), help="a row of these videos")
    add("--best-of", type=int, metavar="N", help="for stores: the first seed, and the best of N by each stored score")
    add("--metrics", default=",".join(DEFAULT_METRICS), help=f"some of {','.join(ABOUT)} (default: %(default)s)")
    add("--output", type=folder, metavar="FOLDER", help="write the page, JSON and CSV here, and resume from here")
    add("--json", action="store_true", help="print one JSON object for each video, in the order given")
    add("--pictures", type=folder, metavar="FOLDER", help="write each video's matches and disparity here")
    add("--colmap", type=folder, metavar="FOLDER", help="write each video's COLMAP project here; from VGGT with --vggt")
    add_vae_option(parser)
    add_reward_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace, processes: Processes) -> int:
    sets = _sets(options)
    metrics = options.metrics.lower().replace(",", " ").split()
    if options.reward != "pointwise":
        raise VigorError("--reward does not apply here. The baselines are --metrics epi and --metrics rpx.")
    if options.colmap and not options.vggt:
        check_installed("pycolmap")
    model = reward_model(argparse.Namespace(**{**vars(options), "lpips": None}))
    lpips, device = chosen_lpips(options), chosen_device(options)
    for store in (CandidateStore(Path(path)) for path in options.paths if Path(path).is_dir()):
        if store.exists:
            decode_latents(processes.shard(entries_in(sets, store)), options)
    processes.gather([])  # Every video must be there before any process reads it.
    report = evaluate(sets, metrics, model, lpips, options.output, percent("Measuring"), processes, device)
    if processes.is_main_process:
        print("\n".join(map(json.dumps, report.records())) if options.json else _text(report), flush=True)
        if options.output:
            say(f"The report is {write_report(report, options.output)}")
    for row in report.rows if options.pictures or options.colmap else ():
        clips = [clip.item.clip for clip in row.clips if clip.outcome.status != "unreadable"]
        stems = output_stems(clips)
        for clip in processes.shard(clips):
            name = Path(file_name_for(row.set.name), stems[clip.name])
            _export(clip, name, options, model.depth_backend)
    return int(any("unreadable" in row.statuses for row in report.rows))


def _sets(options: argparse.Namespace) -> list[ClipSet]:
    if options.best_of is not None:
        if options.best_of < 1 or options.set:
            raise VigorError("--best-of takes a number from 1 up, and only candidate stores.")
        return [each for path in options.paths for each in best_of_n(CandidateStore(Path(path)), options.best_of)]
    for name, *_ in options.set:
        if Path(name).is_file():
            raise VigorError(f"--set takes a name first, and '{name}' is a file. Put a name before the videos.")
    for path in options.paths if options.output else ():
        if not Path(path).exists():  # A slip must not replace a good report.
            raise VigorError(f"There is no '{path}'. Check the path.")
    named = [set_of_files(name, paths, say) for name, *paths in options.set]
    return [*(each for path in options.paths for each in sets_at(path, say)), *named]


def _export(clip: Clip, name: Path, options: argparse.Namespace, backend: Backend | None) -> None:
    for kind, draw in (("matches", match_picture), ("disparity", disparity_picture)) if options.pictures else ():
        try:
            Image.fromarray(draw(StereoPair.of(clip))).save(data := io.BytesIO(), "JPEG", quality=88)
            atomic_write(options.pictures / f"{name}.{kind}.jpg", data.getvalue())
        except VigorError as error:
            say(f"No {kind} for {clip.name}. {error}")
    if options.colmap:
        try:
            found = reconstruct(clip) if backend is None else reconstruct_from_depth(backend, clip)
            write_colmap(found, options.colmap / name)
        except VigorError as error:
            say(f"No COLMAP project for {clip.name}. {error}")


def _text(report: Report) -> str:
    """The sets go across, since a terminal is too narrow for the metrics."""
    opening = [*report.answers(), *report.warnings(), *report.sources()]
    lines = [*map(printable, opening), ""] if opening else []
    for title, table in report_tables(report).items():
        widths = [max(len(printable(cell)) for cell in row) for row in table]
        across = ("  ".join(map(str.ljust, map(printable, cells), widths)).rstrip() for cells in turned(table))
        lines += [printable(title), *across, ""]
    failures = report.notes()
    more = [f"and {len(failures) - 20} more; see --json"] if len(failures) > 20 else []
    return "\n".join(
        [
            *lines,
            *(f"{name}: {about}" for name, about in glossary(report)),
            LEGEND,
            *map(printable, failures[:20]),
            *more,
        ]
    )
