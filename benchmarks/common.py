"""What the benchmarks share: the reference clips, timing, and the form of the output."""

import json
import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
CLIPS = ROOT.parent / "shared" / "clips"
SAMPLES = CLIPS.with_name("samples")
COMFYUI = Path(os.environ.get("COMFYUI_ROOT") or ROOT / ".cache" / "ComfyUI")
sys.path[:0] = [str(ROOT), str(ROOT / "tests")]


def print_table(header, rows):
    table = [header, *([f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def report(header, rows, figures):
    """A table for people, then one JSON object as the last line."""
    print_table(header, rows)
    print(json.dumps(figures))


def timed(work, clock=time.perf_counter):
    start = clock()
    work()
    return clock() - start
