"""Say what is wrong or missing, and test each back end's ranking. Exits with 1 if there is a problem."""

import argparse
from functools import cache
from pathlib import Path

from ..doctor.checkup import SECTIONS, Installation, check_up
from ..doctor.findings import report_text
from ..doctor.inventory import MODEL_FOLDERS, downloaded, weights_in
from ..util.errors import VigorError
from ..util.processes import Processes
from ..video.clip import clips_at
from .console import chosen_device, folder, percent, printable, say

_OLDER_NAMES = {"diffusion_models": "unet", "text_encoders": "clip"}  # ComfyUI reads these folders too.


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--models", type=folder, metavar="FOLDER", help="ComfyUI's models folder. Hugging Face's cache is searched too")
    add("--vggt", type=Path, metavar="FILE", help="test this VGGT checkpoint, and no other")
    add("--tracker", type=Path, metavar="FILE", help="test this CoTracker3 checkpoint, and no other")
    add("--footage", type=folder, metavar="FOLDER", help="your own camera footage, to compare the back ends on")
    add("--device", help="such as cuda:1 or cpu (default: the best there is)")
    add("--no-ranking", action="store_true", help="leave out the test on rendered videos")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace, processes: Processes) -> int:
    chosen = {kind: path for kind, path in (("vggt", options.vggt), ("cotracker", options.tracker)) if path}
    for path in chosen.values():
        if not path.is_file():
            raise VigorError(f"There is no file '{path}'. Check the path.")
    known = [*MODEL_FOLDERS, "diffusion_models"]
    if options.models and not any((options.models / kind).is_dir() for kind in known):
        raise VigorError(f"'{options.models}' holds none of {', '.join(known)}. Name ComfyUI's models folder.")
    if options.footage and not (options.footage.is_dir() and any(options.footage.iterdir())):
        raise VigorError(f"'{options.footage}' is empty, or is no folder. Name a folder of videos.")
    pack = Path(__file__).parents[2]
    models = options.models or (pack.parents[1] / "models" if pack.parent.name == "custom_nodes" else None)

    @cache
    def files_in(kind: str) -> list[Path]:
        if kind in chosen:
            return [chosen[kind]]
        folders = [models / name for name in {kind, _OLDER_NAMES.get(kind, kind)}] if models else []
        releases = MODEL_FOLDERS[kind][1] if kind in MODEL_FOLDERS else ()
        return [*(path for each in folders for path in weights_in(each)), *downloaded(releases)]

    installation = Installation(files_in, chosen_device(options), knows_models_folder=models is not None)
    footage = clips_at(options.footage, tell=say) if options.footage else []
    findings = list(check_up(installation, not options.no_ranking, footage, percent("Checking")))
    print("\n".join(map(printable, report_text(findings, SECTIONS).split("\n"))))
    return int(any(each.problem for each in findings))
