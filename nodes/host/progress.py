"""ComfyUI's progress bar, Cancel button, and messages to the page."""

import time
from collections import deque
from datetime import timedelta
from typing import Any

import comfy.model_management
import comfy.utils
from server import PromptServer

from ...vigor_core.util.progress import Progress

_STEPS = 1000


def progress_bar() -> Progress:
    bar = comfy.utils.ProgressBar(_STEPS)

    def report(done: float) -> None:
        # The bar looks for Cancel only when it redraws, which it does not do while its value stands still.
        comfy.model_management.throw_exception_if_processing_interrupted()
        bar.update_absolute(int(done * _STEPS))

    return report


def tell_page(event: str, data: dict[str, Any]) -> None:
    """Send an event to the browser that queued the running prompt."""
    PromptServer.instance.send_sync(event, data, PromptServer.instance.client_id)


def show_text(node_id: str, text: str) -> None:
    """ComfyUI's own line of text on a running node."""
    PromptServer.instance.send_progress_text(text, node_id, PromptServer.instance.client_id)


def time_left(node_id: str) -> Progress:
    """For long jobs: also a line of text on the node, since each sampler inside draws its own bar over ours."""
    bar, last = progress_bar(), 0.0
    recent: deque[tuple[float, float]] = deque(maxlen=20)  # A resumed job skips its first part in no time.

    def report(done: float) -> None:
        nonlocal last
        bar(done)
        now = time.monotonic()
        if now - last < 1 or (recent and done <= recent[-1][1]):
            return
        recent.append((last := now, done))
        then, before = recent[min(1, len(recent) - 1)]
        left = (
            f", {timedelta(seconds=round((now - then) / (done - before) * (1 - done)))} left" if done > before else ""
        )
        show_text(node_id, f"{done:.0%} done{left}")

    return report
