"""Fingerprints: hashes that change whenever a value would give other results, and are the same in every process."""

import hashlib
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, PurePath, np.generic)


def fingerprint_of(*values: object) -> str:
    """16 hex digits for plain data, arrays, tensors, networks and functions.

    A function counts with its code, its defaults, and the variables and helpers that it uses. Installed libraries
    count by name only.
    """
    digest = hashlib.sha256()
    for part in _parts(values, frozenset()):
        digest.update(part.encode(errors="replace") + b"\0" if isinstance(part, str) else part)
    return digest.hexdigest()[:16]


def _parts(value: Any, visiting: frozenset[int]) -> Iterator[str | memoryview]:
    """`visiting` holds the ids of the containers around this value, so that a cycle ends."""
    if isinstance(value, _PLAIN):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif "torch" in sys.modules and isinstance(value, sys.modules["torch"].Tensor):
        yield f"{value.dtype} {tuple(value.shape)}"
        yield value.detach().cpu().contiguous().reshape(-1).view(sys.modules["torch"].uint8).numpy().data
    elif id(value) not in visiting:
        members = _members(value)
        yield f"{type(value).__name__} of {len(members)}"
        for member in members:
            yield from _parts(member, visiting | {id(value)})


def _members(value: Any) -> list[object]:
    """What decides the behaviour of a container, a function or an object."""
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(map(fingerprint_of, value))
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, ModuleType):
        source = Path(getattr(value, "__file__", None) or "")
        return [value.__name__ if _is_installed(value.__name__) or not source.is_file() else source.read_bytes()]
    if isinstance(value, FunctionType):
        return _members_of_function(value)
    if isinstance(value, type):
        methods = [] if _is_installed(value.__module__) else [*vars(value).values(), *value.__bases__]
        return [value.__qualname__, *(each for each in methods if isinstance(each, (FunctionType, type, *_PLAIN)))]
    if callable(getattr(value, "state_dict", None)):
        return [type(value), value.state_dict()]
    # A library's object, such as a logger, leads to much that changes and decides nothing. Its settings are plain.
    attributes, installed = getattr(value, "__dict__", {}), _is_installed(type(value).__module__)
    kept = {name: each for name, each in attributes.items() if not installed or isinstance(each, _PLAIN)}
    return [type(value), getattr(value, "__name__", None), getattr(value, "__wrapped__", None), kept]


def _members_of_function(function: FunctionType) -> list[object]:
    closure = [cell.cell_contents for cell in function.__closure__ or ()]
    if _is_installed(function.__globals__.get("__name__", "")):
        return [function.__qualname__, getattr(function, "__wrapped__", None)]
    used = {name: function.__globals__[name] for name in _names(function.__code__) if name in function.__globals__}
    return [function.__code__, function.__defaults__, function.__kwdefaults__, closure, used]


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_installed(module: str) -> bool:
    folders = Path(getattr(sys.modules.get(module), "__file__", None) or "").parts
    return module.partition(".")[0] in sys.stdlib_module_names or bool({"site-packages", "dist-packages"} & {*folders})
