"""What is installed: packages, devices and model files."""

import importlib.metadata
import importlib.util
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..models import downloads
from ..models.downloads import WEIGHT_SUFFIXES, Release
from ..training.model_files import trainable_wan
from ..util.errors import ModelError, VigorError
from ..util.packages import VERSION, how_to_get
from ..util.tensor_files import read_header
from .findings import Finding

_PACKAGES = {
    "av": "reading videos",
    "cv2": "everything",
    "numpy": "everything",
    "torch": "networks and training",
    "vggt": "the VGGT back end",
    "cotracker": "CoTracker3",
    "transformers": "the subject finder",
    "huggingface_hub": "downloads",
    "lpips": "LPIPS",
    "diffusers": "training",
    "peft": "training",
    "accelerate": "loading networks, training, and several processes",
    "kornia": "SSIM",
    "pycolmap": "structure from motion",
    "gsplat": "Gaussian splatting",
    "opentimelineio": "editors' markers",
}
MODEL_FOLDERS = {
    "vggt": ("the paper's back end, VGGT", downloads.VGGT_RELEASES),
    "cotracker": ("the tracker CoTracker3", downloads.COTRACKER_RELEASES),
    "detr": ("finding subjects", downloads.DETR_RELEASES),
    "sam2_transformers": ("outlining subjects", downloads.SAM2_RELEASES),
    "lpips": ("LPIPS, which compares pictures", downloads.LPIPS_RELEASES),
}
_OPENCV = [f"opencv{contrib}-python{headless}" for contrib in ("", "-contrib") for headless in ("", "-headless")]


def packages() -> Iterator[Finding]:
    yield Finding("Versions", f"VIGOR {VERSION}, Python {platform.python_version()}, {platform.platform(terse=True)}")
    found = []
    for package, use in _PACKAGES.items():
        if importlib.util.find_spec(package) is None:
            yield Finding("Optional packages", f"{package} is missing. It is for {use}. {how_to_get(package)}")
        for name in _OPENCV if package == "cv2" else [package]:
            with suppress(importlib.metadata.PackageNotFoundError):
                found.append(f"{name} {importlib.metadata.version(name)}")
    yield Finding("Versions", ", ".join(found))


def devices() -> Iterator[str]:
    if importlib.util.find_spec("torch") is None:
        yield "CPU only, since torch is missing"
        return
    import torch

    for index in range(torch.cuda.device_count()):
        card = torch.cuda.get_device_properties(index)
        yield f"cuda:{index}: {card.name}, {card.total_memory / 1e9:.0f} GB"
    if not torch.cuda.is_available():
        yield "mps" if torch.backends.mps.is_available() else "No GPU that torch can use. Networks run on the CPU."


def weights_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("[!.]*") if path.suffix.lower() in WEIGHT_SUFFIXES and path.is_file())


def downloaded(releases: Sequence[Release]) -> list[Path]:
    """Those in Hugging Face's cache. Nothing is fetched."""
    if importlib.util.find_spec("huggingface_hub") is None:
        return []
    from huggingface_hub import try_to_load_from_cache

    found = (try_to_load_from_cache(each.repository, each.file) for each in releases)
    return [Path(path) for path in found if isinstance(path, str)]


def model_files(files_in: Callable[[str], list[Path]]) -> Iterator[Finding]:
    """Those of the optional parts, and of the diffusion models only Wan's."""
    for folder, (use, releases) in MODEL_FOLDERS.items():
        paths = files_in(folder)
        held = ", ".join(f"{path.name} ({path.stat().st_size / 1e6:,.0f} MB)" for path in paths)
        none = f"none in models/{folder}. Its loader can download it, from {releases[0].link}"
        yield Finding("Model files", f"For {use}: {held or none}")
    held = ", ".join(path.name for path in files_in("geometry_estimation") if is_depth_anything(path))
    none = (
        "none in models/geometry_estimation. Get Small or Base from https://huggingface.co/Comfy-Org/Depth-Anything-3"
    )
    yield Finding("Model files", f"For the back end Depth Anything 3: {held or none}")
    for path in (path for path in files_in("diffusion_models") if "wan" in path.name.casefold()):
        try:
            yield Finding("Model files", f"'{trainable_wan(path, 'none').name}' can be trained.")
        except VigorError as error:
            is_damaged = not isinstance(error, ModelError)
            yield Finding("Model files", str(error).partition(" The trainer")[0], is_damaged)


def is_depth_anything(path: Path) -> bool:
    """With a camera decoder. Other models share its folder."""
    with suppress(VigorError):
        return any("cam_dec." in name for name in read_header(path).shapes)
    return False
