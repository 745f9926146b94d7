"""What the search needs of a generator. It makes a clip in blocks: of frames if it is causal, or else of steps."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from ..util.errors import VigorError
from ..util.progress import Progress
from ..video.clip import Frame


class Layout(Protocol):
    """How the making of a clip divides into blocks."""

    @property
    def blocks(self) -> int: ...

    @property
    def fewest_to_score(self) -> int:
        """How many blocks a path needs before it can be scored."""
        ...

    def position(self, blocks: int) -> int:
        """What users call the end of so many blocks: a block's number, or a step's."""
        ...


@dataclass(frozen=True)
class FrameLayout:
    """A causal generator's blocks, in latent frames."""

    latent_frames: int
    block: int = 1
    given: int = 0
    """Latent frames that a start image supplies."""
    stride: int = 4
    """Video frames for each latent frame. The first latent frame is one video frame."""

    def __post_init__(self) -> None:
        made = self.latent_frames - self.given
        if made < 1 or self.latent_frames < 2 or made % self.block:
            lower = max(made // self.block, self.fewest_to_score)
            fitting = [self.video_frames(self.end(blocks)) for blocks in (lower, lower + 1)]
            raise VigorError(
                f"A length of {self.video_frames(self.latent_frames)} frames does not divide into blocks of "
                f"{self.block} latent frames{' after the start image' if self.given else ''}. "
                f"Use {fitting[0]} or {fitting[1]}."
            )

    @property
    def blocks(self) -> int:
        return (self.latent_frames - self.given) // self.block

    @property
    def fewest_to_score(self) -> int:
        """One latent frame is a single picture, which has no geometry."""
        return 2 if self.end(1) < 2 else 1

    def position(self, blocks: int) -> int:
        return blocks

    def end(self, blocks: int) -> int:
        """How many latent frames a path of so many blocks has."""
        return self.given + blocks * self.block

    def video_frames(self, latent_frames: int) -> int:
        return max((latent_frames - 1) * self.stride + 1, 0)


@dataclass(frozen=True, eq=False)
class Block:
    """One generated block. Paths share the blocks that they have in common."""

    parent: "Block | None"
    index: int
    seed: int
    latent: Any

    def lineage(self) -> Iterator["Block"]:
        """This block, then its ancestors."""
        block: Block | None = self
        while block is not None:
            yield block
            block = block.parent

    def chain(self) -> list["Block"]:
        """The path's blocks, from its first."""
        return list(self.lineage())[::-1]


class Generator(Protocol):
    """Its results depend only on its arguments. Whatever it caches, it can make again."""

    @property
    def layout(self) -> Layout: ...

    def grow(self, parent: Block | None, seed: int, progress: Progress) -> Any:
        """The latent of the block after `parent`, or of the first block."""
        ...

    def retain(self, tips: Iterable[Block]) -> None:
        """A hint that only the paths that end in these blocks will be asked about."""
        ...


class CausalGenerator(Generator, Protocol):
    @property
    def layout(self) -> FrameLayout: ...

    def frames(self, block: Block, progress: Progress) -> Sequence[Frame]:
        """Every frame of the block, at the working size. The first block's include the start image."""
        ...


class DraftGenerator(Generator, Protocol):
    """A block that has another seed than its path's first begins with fresh noise."""

    def images(self, block: Block, progress: Progress) -> Any:
        """(frames, H, W, 3): the whole clip, as it is predicted at the block's end."""
        ...
