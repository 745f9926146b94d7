"""Count the FLOPs of ordinary code at full size, on tensors that have shapes and no values."""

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
                return torch.rand(source.shape).to(options.get("dtype") or source.dtype)
        return operation(*arguments, **options)


def teraflops(work):
    """Matrix products, convolutions and attention, two for each multiply-add."""
    with StandInValues(), FlopCounterMode(display=False) as counter:
        work()
    return counter.get_total_flops() / 1e12
