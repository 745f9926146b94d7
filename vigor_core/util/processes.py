"""The processes that `accelerate launch` started together, or this one alone."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any


@dataclass(frozen=True)
class Processes:
    rank: int = 0
    size: int = 1

    @classmethod
    @contextmanager
    def launched(cls, device: str | None = None) -> Iterator["Processes"]:
        """Inside, the default GPU is this process's own. A process that is alone imports nothing."""
        if int(os.environ.get("WORLD_SIZE", 1)) <= 1:
            yield cls()
            return
        import torch

        # Imported any later, as diffusers does, it keeps the process group alive in its default arguments. The group's
        # threads then outlive the interpreter, and can abort the process after its work is done.
        import torch.distributed.nn
        from accelerate import PartialState

        # One process may have hours of clips left when another is done.
        state = PartialState(cpu=device == "cpu" or not torch.cuda.is_available(), timeout=timedelta(days=7))
        yield cls(state.process_index, state.num_processes)
        state.wait_for_everyone()  # The launcher ends them all as soon as one exits with an error code.
        state.destroy_process_group()

    @property
    def is_main_process(self) -> bool:
        return self.rank == 0

    def shard[Item](self, items: Sequence[Item]) -> Sequence[Item]:
        return items[self.rank :: self.size]

    def gather[Item](self, results: Sequence[Item]) -> list[Item]:
        """Every process's results for its `shard`, in the order of the items."""
        if self.size == 1:
            return list(results)
        from accelerate.utils import gather_object

        shards = gather_object([list(results)])
        return [shards[index % self.size][index // self.size] for index in range(sum(map(len, shards)))]

    def all_reduce(self, tensor: Any) -> Any:
        """The sum over all processes."""
        if self.size == 1:
            return tensor
        from accelerate.utils import reduce

        return reduce(tensor, "sum")
