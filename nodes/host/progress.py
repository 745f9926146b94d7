"""ComfyUI's progress bar, Cancel button, and messages to the page."""

from typing import Any

import comfy.model_management
import comfy.utils
from server import PromptServer

from ...vigor_core.progress import Progress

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
