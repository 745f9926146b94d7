"""Report versions, devices and model files, and test each back end's ranking. Exits with 1 if a test fails."""

import argparse
from pathlib import Path

from ..doctor.checkup import check_up
from ..doctor.inventory import downloaded, weights_in
from ..models.downloads import COTRACKER_RELEASES, DETR_RELEASES, LPIPS_RELEASES, SAM2_RELEASES, VGGT_RELEASES
from ..util.errors import VigorError
from ..util.processes import Processes
from .console import chosen_device, folder, printable

_FOLDERS = {
    "vggt": VGGT_RELEASES,
    "cotracker": COTRACKER_RELEASES,
    "detr": DETR_RELEASES,
    "sam2_transformers": SAM2_RELEASES,
    "lpips": LPIPS_RELEASES,
    "diffusion_models": (),
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--models", type=folder, metavar="FOLDER", help="ComfyUI's models folder. Hugging Face's cache is searched too")
    add("--vggt", type=Path, metavar="FILE", help="test this VGGT checkpoint, and no other")
    add("--tracker", type=Path, metavar="FILE", help="test this CoTracker3 checkpoint, and no other")
    add("--device", help="such as cuda:1 or cpu (default: the best there is)")
    add("--no-ranking", action="store_true", help="leave out the tests")
    parser.set_defaults(run=run)


def run(options: argparse.Namespace, processes: Processes) -> int:
    for path in filter(None, (options.vggt, options.tracker)):
        if not path.is_file():
            raise VigorError(f"There is no file '{path}'. Check the path.")
    if options.models and not any((options.models / kind).is_dir() for kind in _FOLDERS):
        raise VigorError(f"'{options.models}' holds none of {', '.join(_FOLDERS)}. Name ComfyUI's models folder.")
    pack = Path(__file__).parents[2]
    models = options.models or (pack.parents[1] / "models" if pack.parent.name == "custom_nodes" else None)
    files = {
        kind: [*(weights_in(models / kind) if models else []), *downloaded(releases)]
        for kind, releases in _FOLDERS.items()
    }
    files |= {kind: [path] for kind, path in (("vggt", options.vggt), ("cotracker", options.tracker)) if path}
    problems = False
    for line in check_up(files, not options.no_ranking, chosen_device(options)):
        print("\n".join(map(printable, line.text.split("\n"))), flush=True)
        problems |= line.problem
    return int(problems)
