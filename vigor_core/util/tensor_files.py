"""Safetensors files, written whole or not at all."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from .errors import VigorError
from .files import atomic_write

Tensors = Mapping[str, Any]


def encode_tensors(tensors: Tensors, metadata: dict[str, str] | None = None) -> bytes:
    from safetensors.torch import save

    return save({name: tensor.detach().cpu().contiguous().clone() for name, tensor in tensors.items()}, metadata)


def write_tensors(path: Path, tensors: Tensors, metadata: dict[str, str] | None = None) -> None:
    atomic_write(path, encode_tensors(tensors, metadata))


def open_tensors(path: Path, framework: str = "pt") -> Any:
    """A context manager that has read only the header."""
    if not path.is_file():
        raise VigorError(f"There is no file '{path}'. Check the path.")
    try:
        return safe_open(path, framework)
    except SafetensorError as error:
        raise VigorError(f"'{path}' is cut off or is not a safetensors file. Replace it with a whole copy.") from error


@dataclass(frozen=True)
class Header:
    shapes: dict[str, list[int]]
    types: dict[str, str]
    """As safetensors names them, such as BF16."""
    metadata: dict[str, str]


def read_header(path: Path) -> Header:
    with open_tensors(path, "numpy") as file:
        names = file.keys()
        slices = {name: file.get_slice(name) for name in names}
        shapes = {name: part.get_shape() for name, part in slices.items()}
        return Header(shapes, {name: part.get_dtype() for name, part in slices.items()}, file.metadata() or {})


def is_intact(path: Path) -> bool:
    """Whether the file is there, and as long as its header says."""
    try:
        with open_tensors(path, "numpy"):
            return True
    except VigorError:
        return False


def read_tensors(path: Path) -> tuple[dict[str, Any], dict[str, str]]:
    """The tensors and the metadata. They are copies, so the file can be replaced while they are in use."""
    with open_tensors(path) as file:
        names = file.keys()
        return {name: file.get_tensor(name).clone() for name in names}, file.metadata() or {}
