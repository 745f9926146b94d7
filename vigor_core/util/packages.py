"""This package's version, and how to install a missing package into the running interpreter."""

import importlib.util
import os
import shlex
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager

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
    "cv2": ("opencv-python-headless",),
    "PIL": ("pillow",),
}


def install_command(package: str) -> str:
    """The shell line that installs the package which is imported under this name."""
    words = [sys.executable, "-m", "pip", "install", *PIP_ARGUMENTS.get(package, (package,))]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)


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
    return MissingPackageError(
        f"The Python package '{package}' is missing. Install it, then start again:\n{install_command(package)}"
    )
