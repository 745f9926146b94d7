"""VIGOR for ComfyUI. ComfyUI loads this file; the library is `vigor_core`."""

import sys
from typing import Any

WEB_DIRECTORY = "web"


async def comfy_entrypoint() -> Any:
    if sys.version_info < (3, 12):  # noqa: UP036 - ComfyUI does not read requires-python.
        raise RuntimeError("VIGOR needs Python 3.12 or later. Move ComfyUI to a newer Python.")
    from .nodes.extension import VigorExtension

    return VigorExtension()
