"""What the commands share: text for the terminal, and names for their files."""

import argparse
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..util.errors import VigorError
from ..util.files import file_name_for
from ..util.progress import Progress
from ..video.clip import Clip
from ..video.names import without_suffix


def folder(text: str) -> Path:
    """The type of an option that names a folder, which need not exist yet."""
    if Path(text).is_file():
        raise argparse.ArgumentTypeError(f"'{printable(text)}' is a file. Name a folder.")
    return Path(text)


def chosen_device(options: argparse.Namespace) -> Any:
    """None leaves the choice to whatever loads a network, so most runs never import torch."""
    if options.device is None:
        return None
    import torch

    try:
        return torch.empty(0, device=options.device).device
    except (RuntimeError, AssertionError) as error:
        raise VigorError(
            f"torch cannot use the device '{options.device}'. Leave --device out, or name another."
        ) from error


def printable(text: str) -> str:
    """A file's name must not send control codes to the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def say(text: str) -> None:
    print("\n".join(map(printable, text.split("\n"))), file=sys.stderr, flush=True)


def every(seconds: float, report: Callable[[float], None]) -> Progress:
    """Progress that is reported no more often than this."""
    last = time.monotonic()

    def progress(done: float) -> None:
        nonlocal last
        if time.monotonic() - last >= seconds:
            last = time.monotonic()
            report(done)

    return progress


def percent(job: str) -> Progress:
    return every(10, lambda done: say(f"{job}: {done:.0%}"))


def output_stems(clips: list[Clip]) -> dict[str, str]:
    """A file name for each clip's outputs. Clips of the same name are numbered."""
    stems: dict[str, str] = {}
    used: Counter[str] = Counter()
    for name in dict.fromkeys(clip.name for clip in clips):
        stem = file_name_for(without_suffix(Path(name).resolve().name))
        used[stem.casefold()] += 1
        stems[name] = stem if used[stem.casefold()] == 1 else f"{stem}.{used[stem.casefold()]}"
    return stems
