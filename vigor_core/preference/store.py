"""The candidate store: a plain folder of generated clips, their tensors and their scores.

docs/training.md describes the layout. Every file is put in place whole, an entry's record after its other files, and
no file has two kinds of writer. So any number of processes can share a store, and any of them can be killed.
"""

import hashlib
import itertools
import time
from collections import deque
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from ..errors import VigorError
from ..files import commit, copy_whole, scratch_file, short_hash, write_whole
from ..records import Format
from ..reward.rules import supersedes
from ..reward.score import Score
from ..tensor_files import Tensors, encode_tensors, write_tensors
from ..video.clip import Clip
from ..video.encode import Save, saved
from ..video.masks import compact_mask, has_mask, read_mask, write_mask
from .prompts import Prompt

FORMAT = Format(1)
_PARTS = ("store.json", "scores.json", "prompts", "splits", "pairs")


@dataclass(frozen=True)
class Origin:
    """What made a clip."""

    label: str
    """The name of its row in a report."""
    model: str = ""
    family: str = ""
    """ComfyUI's name for the latent space, such as Wan21."""
    recipe: str = ""
    """Stands for every setting but the prompt and the seed. Without one, the clip's content identifies it."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """The main settings. Clips that were added or imported have none."""

    @property
    def batch(self) -> tuple[str, ...]:
        """The same for clips that differ only in their prompt and seed, as far as that is known."""
        return (self.recipe,) if self.details else (self.label, self.model)


@dataclass(frozen=True)
class Generated:
    save: Save | None
    latent: Tensors = field(default_factory=dict)
    """`latent` is (1, C, T, H, W), scaled as the diffusion model sees it."""
    conditioning: Tensors = field(default_factory=dict)
    """`context` is the prompt's embedding (1, tokens, width)."""
    seconds: float | None = None
    """How long it took to generate."""


@dataclass(frozen=True)
class Entry:
    folder: Path
    id: str
    origin: Origin
    seed: int | None
    created: float
    seconds: float | None
    latent_shape: list[int] | None
    conditioning: str | None

    @property
    def video(self) -> Path:
        return self.folder / f"{self.id}.mp4"

    @property
    def clip(self) -> Clip:
        return Clip.open(self.video, read_mask(self.video))

    def set_mask(self, mask: Any) -> None:
        """What its scores leave out, or None. Scores that were made with another mask are dropped."""
        mask = None if mask is None else compact_mask(mask)
        if self.video.exists() and not has_mask(self.video, mask):
            if mask is not None:
                deque(Clip.open(self.video, mask).frames(), 0)  # One that does not fit is refused before anything goes.
            for file in self.folder.glob(f"{self.id}.score-*.json"):
                file.unlink(missing_ok=True)
            write_mask(self.video, mask)

    @property
    def latent_file(self) -> Path:
        return self.folder / f"{self.id}.safetensors"

    @property
    def conditioning_file(self) -> Path:
        return self.folder / f"conditioning-{self.conditioning}.safetensors"

    def score(self, name: str) -> dict[str, Any] | None:
        """`Score.as_dict()`, or None if it has no score of this name."""
        return FORMAT.read(self._score_file(name))

    def put_score(self, name: str, score: Score) -> None:
        FORMAT.write(self._score_file(name), name=name, **score.as_dict())

    def _score_file(self, name: str) -> Path:
        return self.folder / f"{self.id}{_score_suffix(name)}"


@dataclass(frozen=True)
class CandidateStore:
    """It holds nothing in memory. The folder appears with the first thing that is added."""

    folder: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", Path(self.folder))

    @property
    def exists(self) -> bool:
        return FORMAT.read(self.folder / "store.json") is not None

    def check_exists(self) -> None:
        if not self.exists:
            raise VigorError(f"'{self.folder.name}' is not a candidate store. Check the name, or generate one first.")

    def lock(self, prompt_id: str | None = None) -> BaseFileLock:
        """For one prompt, or for the store's own records. The system releases it if its holder dies."""
        folder = self.folder if prompt_id is None else self.folder_of(prompt_id)
        folder.mkdir(parents=True, exist_ok=True)
        return FileLock(folder / ".lock")

    def folder_of(self, prompt_id: str) -> Path:
        return self.folder / "prompts" / prompt_id

    def prompt_ids(self) -> list[str]:
        self.check_exists()
        return sorted(record.parent.name for record in self.folder.glob("prompts/*/prompt.json"))

    def prompt(self, prompt_id: str) -> Prompt:
        folder = self.folder_of(prompt_id)
        if (record := FORMAT.read(folder / "prompt.json")) is None:
            raise VigorError(f"The prompt {prompt_id} is no longer in '{self.folder.name}'. Build the pairs again.")
        return Prompt(record["text"], record["image"] and folder / Path(record["image"]).name)

    def entry(self, prompt_id: str, entry_id: str) -> Entry | None:
        folder = self.folder_of(prompt_id)
        record = FORMAT.read(folder / f"{entry_id}.json")
        return None if record is None else Entry(folder, entry_id, Origin(**record.pop("origin")), **record)

    def entries(self, prompt_id: str) -> list[Entry]:
        """Oldest first."""
        found = (self.entry(prompt_id, path.stem) for path in self.folder_of(prompt_id).glob(f"{'?' * 16}.json"))
        return sorted(filter(None, found), key=lambda entry: (entry.created, entry.id))

    def __iter__(self) -> Iterator[Entry]:
        return (entry for prompt_id in self.prompt_ids() for entry in self.entries(prompt_id))

    def add(self, prompt: Prompt, origin: Origin, seed: int | None, made: Generated) -> Entry:
        """An entry that is there already stays as it is."""
        folder = self._add_prompt(prompt)
        with scratch_file(folder, ".mp4") as video:
            content = made.save and saved(made.save, video)
            name = entry_id(origin, seed) if origin.recipe else short_hash(asdict(origin), content, seed)
            known = self.entry(prompt.id, name)
            if known and (known.latent_shape or not made.latent) and (known.conditioning or not made.conditioning):
                return known
            shape = list(made.latent["latent"].shape) if made.latent else None
            shared = _add_conditioning(folder, made.conditioning) if made.conditioning else None
            entry = Entry(folder, name, origin, seed, time.time(), made.seconds, shape, shared)
            if made.latent:
                write_tensors(entry.latent_file, made.latent)
            if made.save:
                commit(video, entry.video)
        record = {key: value for key, value in asdict(entry).items() if key not in ("folder", "id")}
        FORMAT.write(folder / f"{name}.json", **record)
        return entry

    def score_names(self) -> dict[str, str]:
        """Each name, with the reward settings that it stands for."""
        return (FORMAT.read(self.folder / "scores.json") or {}).get("names", {})

    def scores_in_use(self) -> dict[str, str]:
        """Without those that were cancelled before their first clip, or have been made again under newer rules."""
        names = self.score_names().items()
        used = {name: how for name, how in names if any(self.folder.glob(f"prompts/*/*{_score_suffix(name)}"))}
        return {name: how for name, how in used.items() if not any(supersedes(other, how) for other in used.values())}

    def current_name(self, name: str) -> str:
        """The name under which that score was made again under newer rules, or else the same name."""
        old = self.score_names().get(name, "")
        return next((new for new, how in self.scores_in_use().items() if supersedes(how, old)), name)

    def name_score(self, settings: str, name: str = "") -> str:
        """The name under which scores with these settings are kept. A name never changes its settings."""
        self._create()
        with self.lock():
            names, short = self.score_names(), settings.partition(";")[0]
            spare = itertools.chain([short], (f"{short} {number}" for number in itertools.count(2)))
            name = name.strip() or next((known for known in names if names[known] == settings), "")
            name = name or next(option for option in spare if option not in names)
            if name not in names:
                FORMAT.write(self.folder / "scores.json", names={**names, name: settings})
            elif names[name] != settings:
                raise VigorError(f"The score '{name}' was made with other settings ({names[name]}). Use a new name.")
        return name

    def _create(self) -> None:
        if not self.exists:
            if any(path.name not in _PARTS for path in self.folder.glob("[!.]*")):
                raise VigorError(f"'{self.folder.name}' holds other files. Give the store a folder of its own.")
            FORMAT.write(self.folder / "store.json")

    def _add_prompt(self, prompt: Prompt) -> Path:
        self._create()
        folder = self.folder_of(prompt.id)
        if not (folder / "prompt.json").exists():
            image = None if prompt.image is None else f"start{prompt.image.suffix.lower()}"
            if prompt.image and image:
                copy_whole(prompt.image, folder / image)
            FORMAT.write(folder / "prompt.json", text=prompt.text, image=image)
        return folder


def entry_id(origin: Origin, seed: int | None) -> str:
    return short_hash(origin.recipe, seed)


def _score_suffix(name: str) -> str:
    return f".score-{short_hash(name)}.json"


def _add_conditioning(folder: Path, tensors: Tensors) -> str:
    """A prompt's seeds share one file, since it is as large as a latent."""
    data = encode_tensors(tensors)
    name = hashlib.sha256(data).hexdigest()[:16]
    if not (path := folder / f"conditioning-{name}.safetensors").exists():
        write_whole(path, data)
    return name
