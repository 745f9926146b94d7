"""Add the packages that VIGOR needs to the Python that runs this, and change none that it has."""

import argparse
import importlib.metadata
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path

TRAINING = ["diffusers>=0.36", "peft>=0.18"]


def wanted(training: bool) -> list[str]:
    """OpenCV's builds share one folder, so a second one would overwrite the first. Any of them will do."""
    lines = Path(__file__).with_name("requirements.txt").read_text().splitlines()
    left_out = ("#", "opencv") if importlib.util.find_spec("cv2") else ("#",)
    return [line for line in lines if not line.startswith(left_out)] + (TRAINING if training else [])


def installed() -> list[str]:
    names = {each.name for each in importlib.metadata.distributions() if each.name}
    return sorted(f"{name}=={importlib.metadata.version(name)}" for name in names)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options, such as --dry-run, go to pip.")
    parser.add_argument("--training", action="store_true", help="also add what Train SFT and Train DPO need")
    options, for_pip = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as folder:
        (constraints := Path(folder, "installed.txt")).write_text("\n".join(installed()))
        python = [sys.executable, *(["-s"] if sys.flags.no_user_site else [])]
        return subprocess.call(
            [*python, "-m", "pip", "install", "-c", constraints, *wanted(options.training), *for_pip]
        )


if __name__ == "__main__":
    sys.exit(main())
