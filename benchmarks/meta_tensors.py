"""Count the FLOPs of ordinary code at full size, on tensors that have shapes and no values."""

from collections import Counter

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils.flop_counter import FlopCounterMode

META = torch.device("meta")


class StandInValues(TorchDispatchMode):
    """Makes up the values that code reads out of meta tensors. Every network call and shape stays real."""

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        options = options or {}
        if arguments and isinstance(arguments[0], torch.Tensor) and arguments[0].is_meta:
            source = arguments[0]
            if operation in (torch.ops.aten._local_scalar_dense.default, torch.ops.aten.item.default):
                return 64  # RoPE reads the largest position, to size a table.
            if operation is torch.ops.aten._to_copy.default and options.get("device") == torch.device("cpu"):
                shape = source.shape if source.numel() < 100_000 else source.shape[-1:]
                return torch.rand(shape).to(options.get("dtype") or source.dtype).expand(source.shape)
        return operation(*arguments, **options)


class Count:
    """Matrix products, convolutions and attention, two for each multiply-add."""

    def __init__(self):
        self._counter, self._repeated, self.parts = FlopCounterMode(display=False), 0, Counter()

    @property
    def total(self):
        return (self._counter.get_total_flops() + self._repeated) / 1e12

    def run(self, work):
        with StandInValues(), self._counter:
            work()
        return self.total

    def traced_once(self, function, part, known):
        """Every call counts, but one with the same shapes as an earlier one is not traced again, which is slow."""

        def shape(value):
            if isinstance(value, dict):
                return [(key, shape(item)) for key, item in value.items()]
            if isinstance(value, list | tuple):
                return list(map(shape, value))
            return value.shape if isinstance(value, torch.Tensor) else value if isinstance(value, int | str) else None

        def call(*arguments, **options):
            key = function.__qualname__, part, repr(shape((arguments, options)))
            if key in known:
                self._repeated += known[key][0] * 1e12
            else:
                before, result = self.total, function(*arguments, **options)
                known[key] = self.total - before, result
            self.parts[part] += known[key][0]
            return known[key][1]

        return call


def teraflops(work):
    return Count().run(work)
