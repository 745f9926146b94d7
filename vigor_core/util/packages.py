"""This package's version, and how to install a missing package into the running interpreter."""

import importlib.metadata
import importlib.util
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from .errors import MissingPackageError

VERSION = "0.7.0"

# vggt and cotracker are not on PyPI, and vggt's own pins would downgrade numpy.
PIP_ARGUMENTS = {
    "vggt": (
        "--no-deps",
        "https://github.com/facebookresearch/vggt/archive/a288dd0f14786c93483e45524328726ab7b1b4ce.zip",
    ),
    "cotracker": (
        "--no-deps",
        "https://github.com/facebookresearch/co-tracker/archive/82e02e8029753ad4ef13cf06be7f4fc5facdda4d.zip",
    ),
    "cv2": ("opencv-contrib-python-headless" if sys.platform == "linux" else "opencv-contrib-python",),
    "PIL": ("pillow",),
}
_TRAINING = ("diffusers>=0.36", "peft>=0.18")
# The newest diffusers and accelerate would raise these, and other node packs may need them as they are.
_KEPT = ("transformers", "huggingface_hub", "safetensors", "torch", "numpy")
GSPLAT_ON_WINDOWS = (
    "gsplat's release on PyPI does not compile on Windows, so a CUDA toolkit will not help. Use Export COLMAP and "
    "train the splats in another program, or install a prebuilt gsplat wheel for your Python, torch and CUDA."
)


def install_command(package: str) -> str:
    """The shell line that installs the package which is imported under this name."""
    arguments = PIP_ARGUMENTS.get(package, (package,))
    if package in ("diffusers", "peft", "accelerate"):
        arguments = (*(arguments if package == "accelerate" else _TRAINING), *_as_installed(_KEPT))
    words = [sys.executable, *(["-s"] if sys.flags.no_user_site else []), "-m", "pip", "install", *arguments]
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(f'"{word}"' if set(word) & set(" <>&") else word for word in words)  # A bare > would redirect.


def _as_installed(packages: tuple[str, ...]) -> Iterator[str]:
    for package in packages:
        with suppress(importlib.metadata.PackageNotFoundError):
            yield f"{package}=={importlib.metadata.version(package)}"


@contextmanager
def optional_imports() -> Iterator[None]:
    """If an import inside fails, the error names the package that is missing and the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise _missing((error.name or "").partition(".")[0]) from error


def check_installed(*packages: str) -> None:
    """Without the time that importing them takes."""
    for package in packages:
        if importlib.util.find_spec(package) is None:
            raise _missing(package)


def _missing(package: str) -> MissingPackageError:
    return MissingPackageError(f"The Python package '{package}' is missing. {how_to_get(package)}")


def how_to_get(package: str) -> str:
    if package == "gsplat" and sys.platform == "win32":
        return GSPLAT_ON_WINDOWS
    return f"Install it, then start again:\n{install_command(package)}"
