"""Run `vigor train` in a process of its own. It is outside inference mode, and its end frees the GPU."""

import json
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import comfy.model_management as management
import torch

from ...vigor_core.preference.pairs import Pairs
from ...vigor_core.training.settings import TrainingSettings
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.progress import Progress
from .folders import scratch_folder
from .memory import compute_dtype

# Windows portable's Python ignores both PYTHONPATH and the working folder.
_LAUNCH = "import sys; sys.path.insert(0, sys.argv.pop(1)); from vigor_core.command import main; sys.exit(main())"
_SECONDS_TO_SAVE = 60
_PRECISIONS = {torch.bfloat16: "bf16", torch.float16: "fp16", torch.float32: "fp32"}
History = list[dict[str, Any]]


def train_in_process(
    pairs: Pairs,
    model: Path,
    folder: Path,
    settings: TrainingSettings,
    start_from: Path | None,
    progress: Progress,
    watch: Callable[[History], None],
) -> tuple[Path, History]:
    """Returns the LoRA and the run's steps. `watch` is told of new steps, at most twice a second."""
    if settings.precision == "auto":
        settings = replace(settings, precision=_PRECISIONS[compute_dtype()])
    arguments = [str(pairs.path), f"--model={model}", f"--output={folder}", *settings.as_options()]
    if start_from:
        arguments.append(f"--start-from={start_from}")
    history: History = []
    loras: list[Path] = []
    steps_told, time_told = -1, 0.0

    def on_event(event: dict[str, Any]) -> None:
        nonlocal steps_told, time_told
        if "step" in event:
            history.append(event)
        if "lora" in event:
            loras.append(Path(event["lora"]))
        if steps_told < len(history) and time.monotonic() - time_told > 0.5:
            steps_told, time_told = len(history), time.monotonic()
            watch(history)
        progress(len(history) / settings.steps)

    _run_command(arguments, on_event)
    return loras[0], history


def _run_command(arguments: Sequence[str], on_event: Callable[[dict[str, Any]], None]) -> None:
    """`on_event` gets each line that the command prints, and an empty one while it is silent. It cancels by raising."""
    management.unload_all_models()
    management.soft_empty_cache()
    pack, device = Path(__file__).resolve().parents[2], management.get_torch_device()
    isolated = ["-s"] if sys.flags.no_user_site else []
    command = [
        sys.executable,
        *isolated,
        "-X",
        "utf8",
        "-c",
        _LAUNCH,
        str(pack),
        "train",
        "--json",
        f"--device={device}",
    ]
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace", dir=scratch_folder()) as log:
        process = subprocess.Popen([*command, *arguments], stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=log)
        lines: queue.Queue[bytes] = queue.Queue()
        stop, training = threading.Event(), False
        threading.Thread(target=_read, args=(process.stdout, lines, stop), daemon=True).start()
        try:
            while True:
                try:
                    line = lines.get(timeout=0.2)
                except queue.Empty:
                    line = b"{}"
                if not line:
                    break
                event = json.loads(line) if line.startswith(b"{") else {}
                training |= "progress" in event or event.get("seconds_left") is not None
                on_event(event)
            process.wait()
        finally:
            stop.set()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_TO_SAVE if training else 0)
            process.kill()
            process.wait()
        if process.returncode:
            log.seek(0)
            _, found, message = f"\n{log.read()}".rpartition("\nvigor: ")
            raise VigorError(
                message.strip()
                if found
                else f"Training ended with code {process.returncode}, perhaps for lack of RAM. Run it again to go on "
                f"from the last checkpoint.\n{message[-2000:]}"
            )


def _read(pipe: IO[bytes], lines: "queue.Queue[bytes]", stop: threading.Event) -> None:
    """Closing the pipe is what tells the command to save and stop. It also closes if ComfyUI is killed."""
    with pipe:
        for line in pipe:
            if stop.is_set():
                break
            lines.put(line)
    lines.put(b"")
