"""The LoRA on a Wan transformer, and its file."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer

from ..models.networks import check_fit
from ..util.errors import ModelError
from ..util.tensor_files import read_tensors, write_tensors
from .lora_record import FORMAT

_TARGETS = {"to_q": "q", "to_k": "k", "to_v": "v", "to_out.0": "o"}
_ATTENTIONS = {"attn1": "self_attn", "attn2": "cross_attn"}
_NEW, _START = "new", "start"


class Lora:
    """The adapter that is trained, on top of a frozen one from `start_from` if that is given."""

    def __init__(self, model: Any, rank: int, alpha: float, seed: int, start_from: Path | None = None) -> None:
        self.scale = alpha / rank
        self._frozen = [_START] if start_from else []
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            inject_adapter_in_model(_config(rank, alpha), model, _NEW)
        self.layers: dict[str, Any] = {
            _comfy_name(name): layer for name, layer in model.named_modules() if isinstance(layer, LoraLayer)
        }
        if start_from:
            self._load_start(model, start_from)
        for layer in self.layers.values():
            layer.lora_A.float()
            layer.lora_B.float()
            layer.cast_input_dtype_enabled = False  # Autocast would only cast each input back again.
        self._activate([*self._frozen, _NEW])

    def parameters(self) -> dict[str, torch.Tensor]:
        """Those that are trained, under their names in the file."""
        return self._weights(_NEW)

    @contextmanager
    def switched_off(self) -> Iterator[None]:
        """The reference model, without gradients."""
        self._activate(self._frozen)
        try:
            with torch.no_grad():
                yield
        finally:
            self._activate([*self._frozen, _NEW])

    def save(self, path: Path, **record: Any) -> None:
        """Under the only names that ComfyUI patches Wan by. Both adapters go in, as one of their summed rank."""
        tensors: dict[str, torch.Tensor] = {}
        for name, layer in self.layers.items():
            adapters = [*self._frozen, _NEW]
            down = torch.cat([layer.lora_A[each].weight for each in adapters])
            up = torch.cat([layer.lora_B[each].weight * (layer.scaling[each] / self.scale) for each in adapters], dim=1)
            tensors |= {f"{name}.lora_A.weight": down, f"{name}.lora_B.weight": up}
            tensors[f"{name}.alpha"] = torch.tensor(self.scale * len(down))
        write_tensors(path, tensors, {"vigor": FORMAT.encode(**record)})

    def _weights(self, adapter: str) -> dict[str, torch.Tensor]:
        return {
            f"{name}.{part}.weight": getattr(layer, part)[adapter].weight
            for name, layer in self.layers.items()
            for part in ("lora_A", "lora_B")
        }

    def _activate(self, adapters: list[str]) -> None:
        for layer in self.layers.values():
            layer.set_adapter(adapters)
            for name in self._frozen:  # peft thaws whatever it activates.
                layer.lora_A[name].weight.requires_grad = layer.lora_B[name].weight.requires_grad = False

    def _load_start(self, model: Any, path: Path) -> None:
        tensors, metadata = read_tensors(path)
        wrong = f"'{path.name}' is not a LoRA that VIGOR trained on this model. Start from the one that SFT saved."
        first = next(iter(self.layers))
        if "vigor" not in metadata or f"{first}.alpha" not in tensors:
            raise ModelError(wrong)
        FORMAT.decode(metadata["vigor"], path)
        config = _config(len(tensors[f"{first}.lora_A.weight"]), float(tensors[f"{first}.alpha"]))
        with torch.random.fork_rng(devices=[]), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Already found a `peft_config`")  # Two adapters are what we want.
            inject_adapter_in_model(config, model, _START)
        weights = self._weights(_START)
        check_fit(weights, {name: tensor for name, tensor in tensors.items() if not name.endswith(".alpha")}, wrong)
        for name, weight in weights.items():
            weight.data = tensors[name].to(weight.device)


def _config(rank: int, alpha: Any) -> LoraConfig:
    return LoraConfig(r=rank, lora_alpha=alpha, target_modules=list(_TARGETS))


def _comfy_name(name: str) -> str:
    _, block, attention, target = name.split(".", 3)
    return f"diffusion_model.blocks.{block}.{_ATTENTIONS[attention]}.{_TARGETS[target]}"
