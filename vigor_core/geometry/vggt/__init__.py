"""The paper's back end, on the upstream `vggt` package."""

from .backend import VggtBackend
from .loading import load_vggt

__all__ = ["VggtBackend", "load_vggt"]
