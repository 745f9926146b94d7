"""The candidate store: a plain folder of generated clips, their tensors and their scores.

docs/training.md describes the layout. Every file is put in place whole, an entry's record after its other files, and
no file has two kinds of writer. So any number of processes can share a store, and any of them can be killed.
"""

import itertools
import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from filelock import BaseFileLock, FileLock

from ..reward.protocol import RewardModel
from ..util.errors import VigorError
from ..util.files import atomic_copy, atomic_write, commit, file_hash, short_hash, temp_file
from ..util.tensor_files import Tensors, encode_tensors, is_intact, write_tensors
from ..video.containers import VideoFile
from ..video.encode import saved
from .entries import Entry, Generated, Origin, Prompt, entry_id
from .rankings import Ranking
from .scores import FORMAT, ScoreStore

_PARTS = ("store.json", "scores.json", "scores", "prompts", "recipes", "splits", "pairs")


@dataclass(frozen=True)
class CandidateStore:
    """It holds nothing in memory. The folder appears with the first thing that is added."""

    folder: Path

    def __post_init__(self) -> None:
        object.__setattr__(self, "folder", Path(self.folder))

    @property
    def exists(self) -> bool:
        return FORMAT.read(self.folder / "store.json") is not None or any(self.folder.glob("prompts/*/prompt.json"))

    @property
    def scores(self) -> ScoreStore:
        return ScoreStore(self.folder / "scores")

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
        return Prompt(record["text"], record["image"] and folder / Path(record["image"]).name, record.get("name"))

    def entry(self, prompt_id: str, entry_id: str) -> Entry | None:
        video = self.folder_of(prompt_id) / f"{entry_id}.mp4"
        record = FORMAT.read(video.with_suffix(".json"))
        return None if record is None else Entry(video, self.scores, Origin(**record.pop("origin")), **record)

    def entries(self, prompt_id: str) -> list[Entry]:
        """Oldest first."""
        found = (self.entry(prompt_id, path.stem) for path in self.folder_of(prompt_id).glob(f"{'?' * 16}.json"))
        return sorted(filter(None, found), key=lambda entry: (entry.created, entry.id))

    def __iter__(self) -> Iterator[Entry]:
        return (entry for prompt_id in self.prompt_ids() for entry in self.entries(prompt_id))

    def add(self, prompt: Prompt, origin: Origin, seed: int | None, made: Generated) -> Entry:
        """A clip that is there already keeps its place in the order, and gets back any file that it has lost."""
        folder = self.add_prompt(prompt)
        with temp_file(folder, ".mp4") as video:
            content = made.save and saved(made.save, video)
            name = entry_id(origin, seed) if origin.recipe else short_hash(asdict(origin), content, seed)
            entry = self.entry(prompt.id, name) or Entry(
                folder / f"{name}.mp4", self.scores, origin, seed, time.time(), made.seconds
            )
            # Without a recipe the name stands for the content, so a clip that is added again has nothing new.
            same_video = (
                entry.content and entry.video.exists() and VideoFile(entry.video).fingerprint() == entry.content
            )
            if same_video and not origin.recipe and (entry.is_trainable or not made.latent):
                return entry
            if made.conditioning:
                entry = replace(entry, conditioning=_add_conditioning(folder, made.conditioning))
            if made.latent:
                entry = replace(entry, latent_shape=list(made.latent["latent"].shape))
                write_tensors(entry.latent_file, made.latent)
            if made.save:
                entry = replace(entry, content=VideoFile(video).fingerprint())
                commit(video, entry.video)
        record = {key: value for key, value in asdict(entry).items() if key not in ("video", "scores")}
        FORMAT.write(folder / f"{name}.json", **record)
        return entry

    def for_weights(self, origin: Origin, weights: str) -> Origin:
        """A recipe names its model by the file. If that now holds other weights, their clips get a recipe of their own.

        The weights are not simply part of the recipe, since those of format 1 were made without them.
        """
        self._create()
        path = self.folder / "recipes" / f"{origin.recipe}.json"
        with self.lock():
            if (first := FORMAT.read(path)) is None:
                FORMAT.write(path, weights=weights)
        if first is None or first["weights"] == weights:
            return origin
        return replace(origin, recipe=short_hash(origin.recipe, weights))

    def trained_prompts(self, origin: Origin) -> frozenset[str]:
        """The ids of those that a LoRA in this recipe had learnt from."""
        return frozenset((FORMAT.read(self._trained_file(origin)) or {}).get("prompts", ()))

    def add_trained_prompts(self, origin: Origin, prompt_ids: frozenset[str]) -> None:
        if not prompt_ids <= self.trained_prompts(origin):
            self._create()
            with self.lock():
                FORMAT.write(self._trained_file(origin), prompts=sorted(prompt_ids | self.trained_prompts(origin)))

    def _trained_file(self, origin: Origin) -> Path:
        return self.folder / "recipes" / f"{short_hash(origin.recipe)}.trained.json"

    def rankings(self) -> dict[str, Ranking]:
        """The store's named scores."""
        record = FORMAT.read(self.folder / "scores.json") or {"names": {}}
        fingerprints = record.get("fingerprints", {})
        return {name: Ranking(name, model, fingerprints.get(name)) for name, model in record["names"].items()}

    def rankings_in_use(self) -> dict[str, Ranking]:
        """Without those that have no score yet, or have been made again under newer rules."""
        used = [each for each in self.rankings().values() if any(entry.score_in(each) for entry in self)]
        return {each.name: each for each in used if not any(each.is_older_than(other) for other in used)}

    def ranking_for(self, model: RewardModel, name: str = "") -> Ranking:
        """The model's scores, under this name, or the name that they have, or a free one.

        A name keeps its reward model. One from an earlier release passes to the same model of this release, if
        each clip that has that score still has a video to be scored again.
        """
        rankings = self.rankings()
        own = [each.name for each in rankings.values() if each.fingerprint == model.fingerprint]
        earlier = [each for each in rankings.values() if each.is_succeeded_by(model)]
        if name in rankings and name not in own and rankings[name] not in earlier:
            raise VigorError(
                f"The score '{name}' was made with other settings, weights or code ({rankings[name].model}). "
                "Use a new name."
            )
        if name and (name not in rankings or name in own):
            return Ranking.by(model, name)
        renewable = (each.name for each in earlier if name in ("", each.name) and self._can_rescore(each))
        short = Ranking.by(model).name
        numbered = itertools.chain([short], (f"{short} {number}" for number in itertools.count(2)))
        return Ranking.by(
            model, next(itertools.chain(own, renewable, (free for free in numbered if free not in rankings)))
        )

    def _can_rescore(self, ranking: Ranking) -> bool:
        return all(entry.video.exists() or not entry.score_in(ranking) for entry in self)

    def add_ranking(self, ranking: Ranking) -> Ranking:
        self._create()
        with self.lock():
            rankings = self.rankings()
            if rankings.get(ranking.name) != ranking:
                rankings[ranking.name] = ranking
                names = {name: each.model for name, each in rankings.items()}
                fingerprints = {name: each.fingerprint for name, each in rankings.items()}
                FORMAT.write(self.folder / "scores.json", names=names, fingerprints=fingerprints)
        return ranking

    def add_ranking_by(self, model: RewardModel, name: str = "") -> Ranking:
        self._create()
        with FileLock(self.folder / ".lock-names"):  # Or two processes could take one free name.
            return self.add_ranking(self.ranking_for(model, name))

    def _create(self) -> None:
        if FORMAT.read(self.folder / "store.json") is None:
            if not self.exists and any(path.name not in _PARTS for path in self.folder.glob("[!.]*")):
                raise VigorError(f"'{self.folder.name}' holds other files. Give the store a folder of its own.")
            FORMAT.write(self.folder / "store.json")

    def add_prompt(self, prompt: Prompt) -> Path:
        self._create()
        folder = self.folder_of(prompt.id)
        if not (folder / "prompt.json").exists():
            image = None if prompt.image is None else f"start{prompt.image.suffix.lower()}"
            if prompt.image and image:
                atomic_copy(prompt.image, folder / image)
            FORMAT.write(
                folder / "prompt.json",
                text=prompt.text,
                image=image,
                name=prompt.image and (prompt.image_name or prompt.image.name),
            )
        return folder


def _add_conditioning(folder: Path, tensors: Tensors) -> str:
    """A prompt's seeds share one file, since it is as large as a latent."""
    data = encode_tensors(tensors)
    name = file_hash(data)
    if not is_intact(path := folder / f"conditioning-{name}.safetensors"):
        atomic_write(path, data)
    return name
