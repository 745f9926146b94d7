"""ComfyUI's progress bar and Cancel button, and news for a running node's panel."""

import time
from collections import deque
from datetime import timedelta
from typing import Any

import comfy.model_management
import comfy.utils
from comfy_execution.utils import get_executing_context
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


def tell_panel(ui: dict[str, list[Any]], append: bool = False) -> None:
    """Part of the running node's `ui`, ahead of its result. With `append`, the lists add to those sent before.

    ComfyUI's own progress text is not used: it names no run, so it appears in whichever workflow is open.
    """
    context, server = get_executing_context(), PromptServer.instance
    news = {"prompt_id": context.prompt_id, "node": context.node_id, "output": ui, "append": append}
    server.send_sync("vigor.news", news, server.client_id)


def tell_every_page(event: str, data: dict[str, Any]) -> None:
    PromptServer.instance.send_sync(event, data)


def time_left() -> Progress:
    """For long jobs: also a line in the panel, since each sampler inside draws its own bar over ours."""
    bar, last = progress_bar(), time.monotonic()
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
        tell_panel({"vigor_progress": [f"{done:.0%} done{left}"]})

    return report
