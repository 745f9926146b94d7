"""ComfyUI's folders, which are the only places that nodes read and write."""

from dataclasses import dataclass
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


def within(place: str, path: str | Path) -> Path:
    """A path inside one of ComfyUI's folders, from what a user typed or pasted."""
    root = folder_of(place)
    resolved = (root / (path.strip().strip('"').replace("\\", "/") if isinstance(path, str) else path)).resolve()
    if not resolved.is_relative_to(root):
        raise VigorError(
            f"'{path}' is outside ComfyUI's {place} folder. Move it there, and name it from inside that folder."
        )
    return resolved


def numbered_output(prefix: str, suffix: str) -> Path:
    """The next free name in the output folder, as ComfyUI's save nodes count."""
    within("output", prefix)
    folder, name, number, _, _ = folder_paths.get_save_image_path(prefix, str(folder_of("output")))
    return Path(folder, f"{name}_{number:05}_{suffix}")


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
