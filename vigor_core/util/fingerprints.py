"""Fingerprints: hashes that change whenever a value would give other results, and are the same in every process."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from importlib.machinery import PathFinder
from pathlib import Path, PurePath
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

_PLAIN = (type(None), bool, int, float, complex, str, bytes, range, slice, PurePath, np.generic, np.dtype)
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}


def fingerprint_of(*values: object) -> str:
    """16 hex digits for plain data, arrays, tensors, networks and functions.

    A function counts with its code, its defaults, and the variables and helpers that it uses. The code of installed
    libraries counts by name only.
    """
    digest = hashlib.sha256()
    for part in _parts(values, {}):
        digest.update(part.encode(errors="replace") + b"\0" if isinstance(part, str) else part)
    return digest.hexdigest()[:16]


def _parts(value: Any, seen: dict[int, tuple[int, object]]) -> Iterator[str | memoryview]:
    """`seen` numbers the objects so far, and keeps them alive so that no id is used twice."""
    torch = sys.modules.get("torch")  # Without it there can be no tensors.
    if isinstance(value, _PLAIN) or (torch and isinstance(value, torch.dtype)):
        yield repr(value)
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield f"{value.dtype} {value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    elif torch and isinstance(value, torch.Tensor):
        yield f"{value.dtype} {tuple(value.shape)}"
        yield value.detach().cpu().contiguous().reshape(-1).view(torch.uint8).numpy().data
    elif id(value) in seen:
        yield f"object {seen[id(value)][0]} again"
    else:
        if not isinstance(value, tuple | frozenset | CodeType):  # Whether equal constants are one object is chance.
            seen[id(value)] = len(seen), value
        members = _members(value)
        yield f"{type(value).__name__} of {len(members)}"
        for member in members:
            yield from _parts(member, seen)


def _members(value: Any) -> list[Any]:
    """What decides the behaviour of a container, a function, a class or an object."""
    match value:
        case Mapping():
            return list(value.items())
        case list() | tuple():
            return list(value)
        case set() | frozenset():
            return sorted(map(fingerprint_of, value))
        case partial():
            return [value.func, value.args, value.keywords]
        case property():
            return [value.fget]
        case MethodType():
            return [value.__func__, value.__self__]
        case CodeType():
            return [value.co_code, value.co_consts, value.co_names]
        case FunctionType():
            return _members_of_function(value)
        case ModuleType():
            source = Path(getattr(value, "__file__", None) or "")
            return [value.__name__ if _is_installed(value.__name__) or not source.is_file() else source.read_bytes()]
        case type() if _is_installed(value.__module__):
            return [value.__qualname__]
        case type():
            own = {name: each for name, each in vars(value).items() if callable(each) or not name.startswith("__")}
            return [value.__bases__, own]
    return [type(value), getattr(value, "__name__", None), getattr(value, "__wrapped__", None), _attributes(value)]


def _attributes(value: Any) -> dict[str, Any]:
    slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()))
    attributes = {name: getattr(value, name, None) for name in slots} | getattr(value, "__dict__", {})
    attributes = {name: each for name, each in attributes.items() if not name.startswith("__")}
    if hasattr(type(value), "state_dict"):  # A network: its settings, weights and layers, but not its hooks.
        layers = ("_parameters", "_buffers", "_modules")
        return {name: each for name, each in attributes.items() if name in layers or not name.startswith("_")}
    if _is_installed(type(value).__module__) and not (callable(value) or isinstance(value, SimpleNamespace)):
        # Such an object, as a logger does, leads to much that changes and decides nothing. Its settings are plain.
        return {name: each for name, each in attributes.items() if isinstance(each, (*_PLAIN, tuple, np.ndarray))}
    return attributes


def _members_of_function(function: FunctionType) -> list[Any]:
    """A variable that the function itself assigns, such as a network that it loads on first use, is no setting."""
    instructions = list(_instructions(function.__code__))
    assigned = {each.argval for each in instructions if each.opname in ("STORE_GLOBAL", "STORE_DEREF")}
    used = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # It has not been assigned.
            used[name] = cell.cell_contents
    installed = _is_installed(function.__globals__.get("__name__", ""))
    if not installed:
        names = (each.argval for each in instructions if each.opname == "LOAD_GLOBAL")
        used |= {name: function.__globals__[name] for name in names if name in function.__globals__}
        imported = (each.argval for each in instructions if each.opname == "IMPORT_NAME")
        used |= {f"import {name}": _source_of(name) for name in imported}
    settings = {name: each for name, each in used.items() if name not in assigned}
    code = function.__qualname__ if installed else function.__code__
    return [code, function.__defaults__, function.__kwdefaults__, settings]


def _source_of(module: str) -> bytes | None:
    """Of a user's own module that a function imports when it runs. It is not imported here."""
    package = module.partition(".")[0]
    spec = PathFinder.find_spec(package) if package and package not in sys.stdlib_module_names else None
    file = Path(spec.origin) if spec and spec.origin else None
    return file.read_bytes() if file and not _LIBRARY_FOLDERS & {*file.parts} else None


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """With those of the functions and comprehensions inside."""
    yield from dis.get_instructions(code)
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _instructions(inner)


def _is_installed(module: str) -> bool:
    folders = Path(getattr(sys.modules.get(module), "__file__", None) or "").parts
    return module.partition(".")[0] in sys.stdlib_module_names or bool(_LIBRARY_FOLDERS & {*folders})
