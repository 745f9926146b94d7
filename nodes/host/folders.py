"""ComfyUI's folders, which are the only places that nodes read and write."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

import folder_paths

from ...vigor_core.models.downloads import WEIGHT_SUFFIXES, Release
from ...vigor_core.util.errors import ModelError, VigorError
from .progress import progress_bar

PLACES = ("input", "output")


def folder_of(place: str) -> Path:
    """`place` is input, output or temp."""
    return Path(folder_paths.get_directory_by_type(place)).resolve()


def scratch_folder() -> Path:
    """For working files. ComfyUI empties it when it starts."""
    (folder := folder_of("temp") / "vigor").mkdir(parents=True, exist_ok=True)
    return folder


def source_places() -> list[str]:
    """Where videos may be read. A name that extra_model_paths.yaml makes up has no file types, nor has `datasets`."""
    named = (name for name, (_, kinds) in folder_paths.folder_names_and_paths.items() if not kinds)
    return list(dict.fromkeys([*PLACES, *sorted(name for name in named if name != "custom_nodes")]))


def _roots(place: str) -> list[Path]:
    extra = folder_paths.folder_names_and_paths.get(place, ((),))[0]
    return [*([folder_of(place)] if place in PLACES else []), *(Path(folder).resolve() for folder in extra)]


def _as_typed(text: str) -> Path:
    return Path(text.strip().strip('"').replace("\\", "/"))


def within(place: str, path: str | Path) -> Path:
    """A path inside ComfyUI's input or output folder, from what a user typed or pasted."""
    root = folder_of(place)
    resolved = (root / (_as_typed(path) if isinstance(path, str) else path)).resolve()
    if not resolved.is_relative_to(root):
        raise VigorError(
            f"'{path}' is outside ComfyUI's {place} folder. Move it there, and name it from inside that folder."
        )
    return resolved


def sources_at(place: str, text: str) -> list[Path]:
    """What a user typed, in each of the place's folders that has it. A whole path may be in any configured folder."""
    if (typed := _as_typed(text)).is_absolute():
        check_configured([typed])
        return [typed.resolve()] if typed.exists() else []
    if ".." in Path(os.path.normpath(typed)).parts:
        raise _outside(text, f"{place} folder")
    paths = list(dict.fromkeys(Path(os.path.normpath(root / typed)) for root in _roots(place)))
    check_configured(paths)
    return [path for path in paths if path.exists()]


def configured_paths() -> Callable[[Path], bool]:
    """Tells whether a path, or what a link leads to, lies in a folder that ComfyUI is configured with."""
    places = {*PLACES, *folder_paths.folder_names_and_paths} - {"custom_nodes"}
    roots = {root for place in places for root in _roots(place)}

    def is_configured(path: Path) -> bool:
        resolved = Path(os.path.realpath(path))
        return not roots.isdisjoint([resolved, *resolved.parents])

    return is_configured


def check_configured(paths: Iterable[Path]) -> None:
    for path in filterfalse(configured_paths(), paths):
        raise _outside(path, "input folder and the others that it is configured with")


def _outside(path: str | Path, where: str) -> VigorError:
    return VigorError(
        f"'{path}' is outside ComfyUI's {where}. Move it there, or name its folder in extra_model_paths.yaml and "
        "restart ComfyUI. The help page of Load Videos has an example."
    )


def numbered_output(prefix: str, suffix: str) -> Path:
    """The next free name in the output folder, as ComfyUI's save nodes count."""
    within("output", prefix)
    folder, name, number, _, _ = folder_paths.get_save_image_path(prefix, str(folder_of("output")))
    return Path(folder, f"{name}_{number:05}_{suffix}")


def output_name(path: Path) -> str:
    """A path in the output folder, as users are told it."""
    return f"output/{path.relative_to(folder_of('output')).as_posix()}"


def view_of(place: str, path: Path) -> dict[str, str]:
    """The query for which ComfyUI's /view route serves this file."""
    return {"type": place, "subfolder": path.parent.relative_to(folder_of(place)).as_posix(), "filename": path.name}


@dataclass(frozen=True)
class ModelFolder:
    """A folder under `models`, and the releases that can be downloaded into it."""

    name: str
    releases: tuple[Release, ...]

    def __post_init__(self) -> None:
        # A folder from extra_model_paths.yaml is registered before us, with no file types.
        folder_paths.add_model_folder_path(self.name, str(Path(folder_paths.models_dir, self.name)))
        folder_paths.folder_names_and_paths[self.name][1].update(WEIGHT_SUFFIXES)

    @property
    def _downloads(self) -> dict[str, Release]:
        return {f"download {release.repository} ({release.terms})": release for release in self.releases}

    def choices(self) -> list[str]:
        return [*folder_paths.get_filename_list(self.name), *self._downloads]

    def files(self) -> list[Path]:
        return [self.path(name) for name in folder_paths.get_filename_list(self.name)]

    def path(self, choice: str) -> Path:
        if choice in self._downloads:
            return self._downloads[choice].fetch(Path(folder_paths.get_folder_paths(self.name)[0]), progress_bar())
        path = folder_paths.get_full_path(self.name, choice)
        if path is None:
            raise ModelError(f"'{choice}' is not in models/{self.name}. Put it there, or choose a download.")
        return Path(path)
