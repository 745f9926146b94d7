"""What a candidate store holds: prompts, and the clips that were made from them."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from ..reward.score import Score
from ..util.files import file_hash, short_hash
from ..util.fingerprints import fingerprint_of
from ..util.tensor_files import Tensors, is_intact
from ..video.encode import Save
from ..video.masks import masked_fingerprint
from ..video.start_images import read_start_image
from .clips import StoredClip, attached_score
from .rankings import Ranking
from .scores import FORMAT


@dataclass(frozen=True)
class Prompt:
    text: str
    image: Path | None = None
    """The start image."""
    image_name: str | None = field(default=None, compare=False)
    """What its file was called before a store copied it."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "text", " ".join(unicodedata.normalize("NFC", self.text).split()))

    @cached_property
    def id(self) -> str:
        return short_hash(self.text, self.image and file_hash(self.image))

    @cached_property
    def scene(self) -> str:
        """What must not be both trained and tested on. Many start images can share a text such as "slow orbit"."""
        return f"start image {fingerprint_of(read_start_image(self.image))}" if self.image else self.text

    @property
    def title(self) -> str:
        """As users know it."""
        return f"{self.image_name or self.image.name}: {self.text}" if self.image else self.text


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
class Entry(StoredClip):
    origin: Origin
    seed: int | None
    created: float = 0.0
    seconds: float | None = None
    latent_shape: list[int] | None = None
    conditioning: str | None = None
    content: str | None = None
    """The video's fingerprint when it was added."""

    @cached_property
    def fingerprint(self) -> str:
        """Training needs only the latent, so a clip whose video was deleted keeps its scores."""
        clip = self.clip
        return (
            masked_fingerprint(self.content, clip.mask)
            if self.content and not self.video.exists()
            else clip.fingerprint
        )

    @property
    def prompt_id(self) -> str:
        return self.video.parent.name

    @property
    def latent_file(self) -> Path:
        return self.video.with_suffix(".safetensors")

    @property
    def conditioning_file(self) -> Path:
        return self.video.with_name(f"conditioning-{self.conditioning}.safetensors")

    @property
    def is_trainable(self) -> bool:
        return is_intact(self.latent_file) and is_intact(self.conditioning_file)

    @property
    def has_lost_tensors(self) -> bool:
        """Whether a file that its record names has been deleted or cut off."""
        files = (self.latent_shape, self.latent_file), (self.conditioning, self.conditioning_file)
        return any(recorded and not is_intact(file) for recorded, file in files)

    def attach_score(self, ranking: Ranking, score: Score) -> None:
        """Keep a score that came with the clip, and cannot be computed again."""
        FORMAT.write(self._attachment(ranking), **score.as_dict())

    def _attached_score(self, ranking: Ranking) -> Score | None:
        return attached_score(FORMAT.read(self._attachment(ranking)), ranking)

    def _attachment(self, ranking: Ranking) -> Path:
        return self.video.with_suffix(f".score-{short_hash(ranking.name)}.json")


def entry_id(origin: Origin, seed: int | None) -> str:
    return short_hash(origin.recipe, seed)
