"""What the neural back ends and trackers share: checkpoints, devices and precision."""

import pickle
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np
import safetensors.torch
import torch

from ..util.errors import ModelError
from ..util.fingerprints import fingerprint_of
from ..util.packages import optional_imports

Weights = Mapping[str, torch.Tensor]


@dataclass(frozen=True, eq=False)
class Network:
    """A module and the device that it runs on."""

    name: str
    module: Any
    device: torch.device
    dtype: torch.dtype = torch.float32
    """Of its matrix products."""
    host: Callable[[int], None] | None = None
    """Whoever manages memory: it puts the module on the device with this many bytes to spare."""

    @cached_property
    def fingerprint(self) -> str:
        """Of its weights, as they are loaded. Only what stores scores asks for it, since it reads them all."""
        return fingerprint_of(self.module.state_dict())

    def ready(self, working_bytes: int) -> Any:
        """The module, on its device."""
        if self.host is None:
            return self.module.to(self.device)
        self.host(working_bytes)
        return self.module

    def autocast(self) -> AbstractContextManager[Any]:
        return nullcontext() if self.dtype == torch.float32 else torch.autocast(self.device.type, self.dtype)

    def images(self, frames: Sequence[np.ndarray]) -> torch.Tensor:
        """(H, W, 3) uint8 frames as (S, 3, H, W) float32 in 0..1, on the device."""
        pixels = torch.from_numpy(np.stack(frames)).to(self.device)
        return pixels.permute(0, 3, 1, 2).contiguous() / 255


def to_numpy(tensor: torch.Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu")


def half_precision(device: torch.device) -> torch.dtype:
    """The 16-bit type that suits a GPU, or float32 on the CPU."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= 8 else torch.float16
    return {"mps": torch.float16, "xpu": torch.bfloat16}.get(device.type, torch.float32)


def read_checkpoint(path: Path, content: IO[bytes] | None = None) -> Any:
    """What a safetensors or torch file holds, or a torch file's `content`. Only tensors and plain containers load."""
    try:
        if path.suffix.lower() in (".safetensors", ".sft"):
            return safetensors.torch.load_file(path)
        return torch.load(content or path, map_location="cpu", weights_only=True)
    except FileNotFoundError as error:
        raise ModelError(f"There is no checkpoint at '{path}'. Check the path.") from error
    except (safetensors.SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, OSError, LookupError) as error:
        raise ModelError(
            f"'{path.name}' is damaged, cut off, in torch's format from before 1.6, or holds more than plain weights. "
            "Download it again, as .safetensors if there is one."
        ) from error


def read_weights(path: Path) -> Weights:
    weights = read_checkpoint(path)
    if isinstance(weights, dict) and isinstance(weights.get("model"), dict):
        weights = weights["model"]
    if not isinstance(weights, dict) or not all(isinstance(value, torch.Tensor) for value in weights.values()):
        raise ModelError(f"'{path.name}' does not hold a model's weights. Choose the model's own checkpoint.")
    return weights


def check_fit(expected: Weights, weights: Weights, wrong: str) -> None:
    """Raise `wrong`, with what does not fit, unless both have the same names and shapes."""
    problems = {
        "missing": [key for key in expected if key not in weights],
        "unknown": [key for key in weights if key not in expected],
        "of another shape": [key for key in expected if key in weights and weights[key].shape != expected[key].shape],
    }
    if found := [f"{len(keys)} {kind}, such as {keys[0]}" for kind, keys in problems.items() if keys]:
        raise ModelError(f"{wrong} (Tensors: {'; '.join(found)}.)")


def load_strictly(module: torch.nn.Module, weights: Weights, wrong: str) -> None:
    """Give the module these tensors, each in the type that it has now."""
    expected = module.state_dict()
    check_fit(expected, weights, wrong)
    module.load_state_dict({key: weights[key].to(expected[key].dtype) for key in expected}, assign=True)
    module.eval().requires_grad_(False)


@contextmanager
def building_for_checkpoint() -> Iterator[None]:
    """Layers made here get no memory for their weights, and the global random state is left as it was."""
    with optional_imports():
        from accelerate import init_empty_weights

    with torch.random.fork_rng(devices=[]), init_empty_weights(include_buffers=False):
        yield
