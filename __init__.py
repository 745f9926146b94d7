"""VIGOR for ComfyUI. ComfyUI loads this file; the library is `vigor_core`."""

from typing import Any

WEB_DIRECTORY = "web"


async def comfy_entrypoint() -> Any:
    from .nodes.extension import VigorExtension

    return VigorExtension()
