"""Which of the bundled workflows can run, and what the others lack."""

import importlib.util
import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..models.downloads import VGGT_RELEASES
from ..util.tensor_files import is_intact

FOLDER = Path(__file__).parents[2] / "workflows"
_USES = {
    "diffusion_models": "generates the video",
    "checkpoints": "generates the video",
    "text_encoders": "reads the prompt",
    "vae": "turns latents into frames",
    "vae_approx": "decodes drafts quickly",
    "loras": "lets the generator work in fewer steps",
    "latent_upscale_models": "enlarges the draft",
    "vggt": "works out a video's camera and depth",
}
_USES_BY_NAME = {"qwen3vl": "describes pictures", "tae": _USES["vae_approx"]}
_TRAINING = ("diffusers", "peft")
_PACKAGES = {
    "VigorLoadVggt": ("vggt",),
    "VigorGenerateCandidates": _TRAINING,
    "VigorTrainSft": _TRAINING,
    "VigorTrainDpo": _TRAINING,
    "VigorReconstruct": ("pycolmap",),
    "VigorTrainSplats": ("gsplat",),
}
_ONLY_IN_THE_PAGE = ("MarkdownNote", "Note", "Reroute", "PrimitiveNode")


@dataclass(frozen=True)
class Model:
    name: str
    folder: str
    link: str

    def __str__(self) -> str:
        use = next((use for start, use in _USES_BY_NAME.items() if self.name.startswith(start)), _USES[self.folder])
        return f"{self.name} {use}. Put it in models/{self.folder}: {self.link}"


@dataclass(frozen=True)
class Workflow:
    name: str
    models: tuple[Model, ...]
    node_types: frozenset[str]

    @classmethod
    def read(cls, path: Path) -> "Workflow":
        """Muted and bypassed nodes need nothing."""
        nodes = [node for node in json.loads(path.read_bytes())["nodes"] if node["mode"] == 0]
        models = dict.fromkeys(model for node in nodes for model in _models_of(node))
        return cls(path.stem, tuple(models), frozenset(node["type"] for node in nodes) - set(_ONLY_IN_THE_PAGE))

    def missing_packages(self) -> list[str]:
        needed = {package for kind in self.node_types for package in _PACKAGES.get(kind, ())}
        return sorted(package for package in needed if importlib.util.find_spec(package) is None)


def bundled_workflows() -> list[Workflow]:
    """None where only the library is installed."""
    return [Workflow.read(path) for path in sorted(FOLDER.glob("[!.]*.json"))]


def _models_of(node: dict[str, Any]) -> Iterator[Model]:
    yield from (Model(each["name"], each["directory"], each["url"]) for each in node["properties"].get("models", []))
    if node["type"] == "VigorLoadVggt":
        yield Model("VGGT", "vggt", f"{VGGT_RELEASES[0].link}, or let Load VGGT download it")


def damaged_files(files_in: Callable[[str], list[Path]]) -> list[Path]:
    """Among those that a workflow would use, such as a download that was cut off."""
    models = {model for workflow in bundled_workflows() for model in workflow.models}
    used = {file for model in models for file in files_in(model.folder) if _is_among(model, [file])}
    return sorted(file for file in used if file.suffix == ".safetensors" and not is_intact(file))


def readiness(
    files_in: Callable[[str], list[Path]], node_types: Collection[str] | None = None
) -> tuple[list[str], list[str]]:
    """A line for each workflow, and one for each missing model. `node_types` are ComfyUI's, where they are known."""
    lines, needed_by = [], defaultdict(list)
    for workflow in bundled_workflows():
        models = [model for model in workflow.models if not _is_among(model, files_in(model.folder))]
        for model in models:
            needed_by[model].append(workflow.name.split()[0])
        lacks = [*(model.name for model in models), *(f"the package {name}" for name in workflow.missing_packages())]
        if node_types is not None and (unknown := sorted(workflow.node_types.difference(node_types))):
            lacks.append(f"a newer ComfyUI, for {unknown[0]}")
        moved = [path for model in workflow.models if (path := _in_a_subfolder(model, files_in(model.folder)))]
        ready = f"can run once you choose {', '.join(moved)} in the loaders." if moved else "can run."
        lines.append(f"{workflow.name}: " + (f"needs {', '.join(lacks)}." if lacks else ready))
    lines.sort(key=lambda line: ": can run" not in line)
    return lines, [f"{model} (for {', '.join(numbers)})" for model, numbers in needed_by.items()]


def _in_a_subfolder(model: Model, files: list[Path]) -> str | None:
    """Its name in the loader, unless it is also where the workflow looks for it."""
    places = [file.as_posix().rpartition(f"/{model.folder}/") for file in files if file.name == model.name]
    names = [name if found else model.name for _, found, name in places]
    return None if model.name in names else next(iter(names), None)


def _is_among(model: Model, files: list[Path]) -> bool:
    """Any VGGT will do, since its releases share no name."""
    return any(model.folder == "vggt" or file.name == model.name for file in files)
