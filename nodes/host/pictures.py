"""The panels' pictures, in ComfyUI's temp folder. Each node keeps those of its last few runs."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

from comfy_execution.utils import get_executing_context

from ...vigor_core.util.files import atomic_write
from .folders import scratch_folder, view_of

View = dict[str, str]

_RUNS = 4
_written: set[str] = set()
_shown: dict[str, dict[str, set[str]]] = defaultdict(dict)
"""File names, by node and then by prompt. A node that ComfyUI has cached goes on showing its old ones."""


def temporary_picture(data: bytes) -> View:
    path = scratch_folder() / f"{hashlib.sha256(data).hexdigest()[:20]}.jpg"
    if not path.exists():
        atomic_write(path, data)
    _written.add(path.name)
    return view_of("temp", path)


def showing(views: Iterable[View]) -> None:
    """The running node shows these. Any that no node has shown lately are removed."""
    context = get_executing_context()
    runs = _shown[context.node_id]
    runs.setdefault(context.prompt_id, set()).update(view["filename"] for view in views)
    for old in list(runs)[:-_RUNS]:
        del runs[old]
    for name in _written.difference(*(names for node in _shown.values() for names in node.values())):
        (scratch_folder() / name).unlink(missing_ok=True)
        _written.remove(name)
