"""Does everything run on this GPU, how fast, and in how much memory? At full size, with random weights and no network.

Each part has a process of its own, so that one that fails or hangs does not stop the rest. Exits with 1 if one failed.
"""

import argparse
import json
import platform
import subprocess
import sys
import time
from pathlib import Path

from common import report

# The seconds after which a part counts as hung. They leave room for a consumer card, and for gsplat to compile.
PARTS = {"precision": 300, "rewards": 600, "search": 600, "training": 3600, "training_speed": 900, "splats": 900}


def parsed(line):
    return json.loads(line, parse_constant=lambda word: {"failed": f"It is {word}."})


def run_part(name, tiny):
    command = [sys.executable, str(Path(__file__).with_name("gpu_parts.py")), name, *(["--tiny"] if tiny else [])]
    start = time.perf_counter()
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=PARTS[name])
        figures = {"failed": done.stderr[-2000:]} if done.returncode else parsed(done.stdout.splitlines()[-1])
    except subprocess.TimeoutExpired:
        figures = {"failed": f"It took more than {PARTS[name]} seconds."}
    return figures | {"part_s": time.perf_counter() - start}


def flattened(figures, prefix=""):
    for name, value in figures.items():
        yield from flattened(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("gpu-check.json"), help="default: %(default)s")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=list(PARTS))
    parser.add_argument("--tiny", action="store_true", help="tiny models, which run on a CPU too")
    options = parser.parse_args(arguments)
    import torch

    if not (torch.cuda.is_available() or options.tiny):
        parser.error("torch finds no NVIDIA GPU. Install torch with CUDA, or try --tiny.")
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "cpu"
    found = {"device": device, "torch": torch.__version__, "system": platform.system(), "tiny": options.tiny}
    for name in options.only:
        print(f"Checking {name}", file=sys.stderr, flush=True)
        found[name] = run_part(name, options.tiny)
        options.output.write_text(json.dumps(found, indent=1))
    report(("figure", "value"), flattened(found), found)
    return int(any(name.endswith("failed") for name, _ in flattened(found)))


if __name__ == "__main__":
    sys.exit(main())
