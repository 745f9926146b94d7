"""The one cache of searches. It owns all KV and decoder state; whatever it drops is replayed from the latents."""

import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Literal

import comfy.model_management as management
import comfy.model_patcher
import psutil
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from ...vigor_core.search.generator import Block
from ...vigor_core.video.clip import Frame

Kind = Literal["kv", "decoder", "pixels", "frames"]


@dataclass
class KvBuffer:
    """Keys and values for one path at a time. It is a model to ComfyUI, which counts it and may offload it."""

    patcher: Any
    cross_attention: list[dict[str, Any]]
    blocks: list[Block] = field(default_factory=list)
    """The blocks that are committed in it, in order."""
    has_start_image: bool = False
    spent: bool = False
    """Whether its path has reached the clip's end, so that nothing more will grow from it."""

    @classmethod
    def of(cls, shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> "KvBuffer":
        """`shape` is (layers, 2, 1, tokens, heads, head width). ComfyUI offloads by module, so each layer is one."""
        layers, offload = [torch.nn.Module() for _ in range(shape[0])], management.unet_offload_device()
        for layer in layers:
            layer.weight = torch.nn.Parameter(torch.empty(shape[1:], dtype=dtype, device=offload), requires_grad=False)
        patcher = comfy.model_patcher.ModelPatcher(torch.nn.Sequential(*layers), device, offload)
        return cls(patcher, [{"is_init": False} for _ in layers])

    @property
    def layers(self) -> list[torch.Tensor]:
        return [layer.weight.data for layer in self.patcher.model]


class SearchCache:
    """It serves one generator at a time: a model with its patches and conditioning. Blocks stand for paths."""

    def __init__(self) -> None:
        self.buffer: KvBuffer | None = None
        self.budget: Callable[[], int] = self._half_of_the_free_memory
        self._entries: OrderedDict[tuple[Block, Kind], tuple[Any, int]] = OrderedDict()
        self._newest: Block | None = None
        self._owner: weakref.ref[object] | None = None

    def serve(self, owner: object) -> None:
        """Drop another generator's state. This one's goes when ComfyUI forgets the nodes that hold it."""
        if self._owner is None or self._owner() is not owner:
            self.clear()
            self._owner = weakref.ref(owner, lambda _: self.clear())

    @property
    def size(self) -> int:
        """Bytes, without the KV buffer."""
        return sum(size for _, size in self._entries.values())

    def get(self, block: Block, kind: Kind) -> Any:
        if (block, kind) not in self._entries:
            return None
        self._entries.move_to_end((block, kind))
        return self._entries[block, kind][0]

    def put(self, block: Block, kind: Kind, value: Any) -> None:
        leaves = (leaf.image if isinstance(leaf, Frame) else leaf for leaf in tree_leaves(value))
        self._entries[block, kind] = value, sum(getattr(leaf, "nbytes", 0) for leaf in leaves)
        size, budget = self.size, self.budget()
        while size > budget:
            size -= self._entries.popitem(last=False)[1][1]

    def put_decoder_state(self, block: Block, state: Any) -> None:
        """It stays on the device until the next `retain`, and replaces any other state that still is there."""
        if self._newest is not None:
            self._entries.pop((self._newest, "decoder"), None)
        self._newest = block
        self.put(block, "decoder", state)

    def retain(self, tips: Iterable[Block]) -> None:
        """Drop what these paths do not need, and move the rest off the device. Each needs one decoder state."""
        lineages = [list(tip.lineage()) for tip in tips]
        alive = {block for lineage in lineages for block in lineage}
        decoded = {
            next((block for block in lineage if (block, "decoder") in self._entries), None) for lineage in lineages
        }
        self._newest = None
        self._entries = OrderedDict(
            ((block, kind), (tree_map_only(torch.Tensor, offloaded, value), size))
            for (block, kind), (value, size) in self._entries.items()
            if block in (decoded if kind == "decoder" else alive)
        )

    def clear(self) -> None:
        self.retain(())
        self.buffer = None

    @contextmanager
    def cleared_on_failure(self) -> Iterator[None]:
        """Cancel, or running out of memory, may strike in the middle of a write."""
        try:
            yield
        except BaseException:
            self.clear()
            raise

    def _half_of_the_free_memory(self) -> int:
        return int(psutil.virtual_memory().available + self.size) // 2


def offloaded(tensor: torch.Tensor, copy: bool = False) -> torch.Tensor:
    return tensor.to("cpu", copy=copy)


CACHE = SearchCache()
