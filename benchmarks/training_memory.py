"""Does DPO fit a 24 GB card? The trainer's own plan and estimate for each family, in bf16, beside a check of them.

With CUDA the check is the peak of a real step with random weights, under a cap. Elsewhere the step runs on two blocks
of tensors that have only shapes, and the bytes of those that are alive are added up.
"""

import argparse
import time
import weakref
from dataclasses import asdict, replace

import torch
from common import report
from random_wan import CASES
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from vigor_core import TrainingSettings
from vigor_core.models.networks import best_device, half_precision
from vigor_core.training.lora import Lora
from vigor_core.training.memory import FreeMemory, MemoryPlan, plan_memory
from vigor_core.training.objective import Objective
from vigor_core.training.recomputing import recompute_blocks
from vigor_core.training.trainer import Trainer
from vigor_core.training.wan import build_wan

CARD_GB, NOT_OURS_GB = 24, 1  # CUDA's context and kernels take the latter.
DPO = TrainingSettings.of("dpo")


class Alive(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.sizes, self.peak = weakref.WeakKeyDictionary(), 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        inputs = {each.untyped_storage() for each in tree_leaves(arguments) if isinstance(each, torch.Tensor)}
        for tensor in tree_leaves(result):
            if isinstance(tensor, torch.Tensor) and tensor.untyped_storage() not in inputs:
                self.sizes[tensor.untyped_storage()] = tensor.untyped_storage().nbytes()
        self.peak = max(self.peak, sum(self.sizes.values()))
        return result


def counted_activations(case):
    """Of two blocks: what is alive at the peak, and the trainer's estimate of it."""
    case = replace(case, layers=2, fp8=False)
    model, batch = build_wan(case.source.config, torch.bfloat16), case.batch("cpu")
    lora = Lora(model, DPO.rank, DPO.alpha, 0)
    recompute_blocks(model, MemoryPlan())
    with FakeTensorMode(allow_non_fake_inputs=True):
        for module in model.modules():
            for name, old in list(module.named_parameters(recurse=False)):
                setattr(module, name, torch.nn.Parameter(torch.empty(old.shape, dtype=old.dtype), old.requires_grad))
        with Alive() as alive:
            Objective(model, lora, DPO)(batch)[0].sum().backward()
    return alive.peak, case.step(DPO, torch.bfloat16).on_device(MemoryPlan())["activations"]


def measured_step(case, plan, device, most_bytes):
    """A small pair goes first, so that the gradients and Adam's moments are there, as they are in a run."""
    cuda = device.type == "cuda"
    if cuda:
        torch.cuda.empty_cache()
        torch.cuda.set_per_process_memory_fraction(min(most_bytes / torch.cuda.mem_get_info()[1], 1.0))
        torch.cuda.reset_peak_memory_stats()
    trainer = Trainer(case.model(half_precision(device), device, plan), None, DPO, plan=plan)
    scaled = trainer.state.scaler.scale
    scaled(trainer.objective(replace(case, video=(64, 64, 5)).batch(device))[0].sum()).backward()
    trainer.update({})
    trainer.state.optimiser.zero_grad(set_to_none=False)
    start, (loss, _) = time.perf_counter(), trainer.objective(case.batch(device))
    loss.sum().backward()
    gradient = torch.nn.utils.clip_grad_norm_(trainer.weights, 1.0).item()
    figures = {"loss": loss.item(), "gradient_norm": gradient, "pair_s": time.perf_counter() - start}
    if cuda:
        figures["peak_gb"] = torch.cuda.max_memory_allocated() / 1e9
        figures["reserved_gb"] = torch.cuda.max_memory_reserved() / 1e9
    return figures


def account(case, card_gb=CARD_GB, measure=False, capped=True):
    device, free = best_device(), FreeMemory((card_gb - NOT_OURS_GB) * 1e9, float("inf"))
    step = case.step(DPO, torch.bfloat16)
    plan = plan_memory(step, free)
    figures = asdict(plan) | {f"{part}_gb": size / 1e9 for part, size in step.on_device(plan).items()}
    figures |= {"estimate_gb": step.device_bytes(plan) / 1e9, "ram_gb": step.ram_bytes(plan) / 1e9}
    if measure:
        return figures | measured_step(case, plan, device, free.gpu if capped else float("inf"))
    counted, estimated = counted_activations(case)
    return figures | {"two_blocks_counted_gb": counted / 1e9, "two_blocks_estimate_gb": estimated / 1e9}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=CASES, nargs="+", default=CASES)
    parser.add_argument("--card", type=float, default=CARD_GB, metavar="GB")
    options = parser.parse_args()
    found = {name: account(CASES[name], options.card, torch.cuda.is_available()) for name in options.only}
    rows = [(key, *(figures[key] for figures in found.values())) for key in next(iter(found.values()))]
    report(("", *found), rows, found)
