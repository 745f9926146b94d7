"""What is installed: packages, devices and model files."""

import importlib.metadata
import importlib.util
import platform
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ..models.downloads import WEIGHT_SUFFIXES, Release
from ..training.model_files import trainable_wan
from ..util.errors import VigorError
from ..util.packages import VERSION, install_command

_PACKAGES = {
    "av": "reading videos",
    "cv2": "everything",
    "numpy": "everything",
    "torch": "networks and training",
    "vggt": "the VGGT back end",
    "cotracker": "CoTracker3",
    "transformers": "the subject finder",
    "lpips": "LPIPS",
    "diffusers": "training",
    "peft": "training",
    "accelerate": "loading networks, training, and several processes",
    "kornia": "SSIM",
    "pycolmap": "structure from motion",
    "gsplat": "Gaussian splatting",
}
_OPENCV = [f"opencv{contrib}-python{headless}" for contrib in ("", "-contrib") for headless in ("", "-headless")]


def versions() -> Iterator[str]:
    yield f"VIGOR {VERSION}, Python {platform.python_version()}, {platform.system()} {platform.machine()}"
    for package, use in _PACKAGES.items():
        if importlib.util.find_spec(package) is None:
            yield f"{package} is missing. It is for {use}: {install_command(package)}"
            continue
        found = []
        for name in _OPENCV if package == "cv2" else [package]:
            with suppress(importlib.metadata.PackageNotFoundError):
                found.append(f"{name} {importlib.metadata.version(name)}")
        line = ", ".join(found) or f"{package} is present"
        if len(found) > 1:
            line += ". These overwrite each other. Any one will do, so keep the one that your other nodes need."
        yield line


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


def model_files(files: dict[str, list[Path]]) -> Iterator[str]:
    """`files` go by the name of their folder in ComfyUI. Of the diffusion models, only Wan's are of interest."""
    for kind, paths in files.items():
        if kind == "diffusion_models":
            yield from (f"{kind}: {_trainable(path)}" for path in paths if "wan" in path.name.casefold())
        else:
            yield f"{kind}: " + (", ".join(f"{p.name} ({p.stat().st_size / 1e6:,.0f} MB)" for p in paths) or "none")


def _trainable(path: Path) -> str:
    try:
        return f"'{trainable_wan(path, 'none').name}' can be trained."
    except VigorError as error:
        return str(error).partition(" The trainer")[0]
