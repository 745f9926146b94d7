"""Tell from its tensors whether a model can be trained, which family it is, and how large."""

import json
import math
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..util.errors import ModelError
from ..util.tensor_files import read_header
from .families import TEXT_TO_VIDEO, WAN_22_IMAGE, Family, family_of

_PREFIXES = ("model.diffusion_model.", "diffusion_model.", "model.", "")
_PLAIN = re.compile(
    r"(patch_embedding|(text|time)_embedding\.[02]|time_projection\.1|head\.head|img_emb\.proj\.[0134])\.(weight|bias)"
    r"|head\.modulation"
    r"|blocks\.\d+\.(modulation|((self|cross)_attn\.([qkvo]|norm_[qk]|[kv]_img|norm_k_img)|norm3|ffn\.[02])"
    r"\.(weight|bias))"
)
# ComfyUI's older and newer names, in a scaled fp8 file.
WEIGHT_SCALE = re.compile(r"(.+)\.(scale_weight|weight_scale)")
NOT_FOR_TRAINING = re.compile(r"scaled_fp8|.+\.(scale_input|input_scale|comfy_quant|norm_added_q\.weight)")
_FP8 = ("F8_E4M3", "F8_E5M2")
_WIDTH_OF_14B, _WIDTH_OF_1_3B = 5120, 1536
_EXPERT_FOLDERS = {"high": "transformer", "low": "transformer_2"}


@dataclass(frozen=True)
class WanFiles:
    name: str
    files: tuple[Path, ...]
    config: dict[str, Any]
    """For diffusers' WanTransformer3DModel."""
    prefix: str | None
    """What comes before Wan's own names, or None if the names are diffusers'."""
    family: Family
    expert: str | None = None
    """`high` or `low` for one of Wan 2.2's two experts."""
    fp8_share: float = 0.0
    """Of the blocks' weights."""

    @property
    def noise_range(self) -> tuple[float, float]:
        return self.family.noise_range(self.expert)


def refusal(name: str, kind: str) -> ModelError:
    return ModelError(
        f"'{name}' cannot be trained: it is {kind}. The trainer takes Wan 2.1 and Wan 2.2, text-to-video or "
        "image-to-video, as a .safetensors file in fp8, fp16, bf16 or fp32."
    )


def trainable_wan(path: Path, expert: str = "auto") -> WanFiles:
    """A file as ComfyUI has it, or a diffusers folder. `expert` says what the tensors cannot: none, high or low."""
    if path.is_dir():
        name, files, config, expert = _diffusers_folder(path, expert)
        prefix = None
    else:
        name, files, (config, prefix) = path.name, (path,), _single_file(path)
    sizes = sum((_weights_by_type(file, prefix or "") for file in files), Counter[str]())
    if sizes.keys() - {*_FP8, "F32", "F16", "BF16"}:
        raise refusal(name, "quantised in another way than fp8")
    family = family_of(config["in_channels"], config["out_channels"], bool(config.get("image_dim")))
    if family is None or config.get("pos_embed_seq_len"):
        raise refusal(name, "a control model or another variant of Wan")
    width = config["num_attention_heads"] * config["attention_head_dim"]
    if expert == "auto" and (family == WAN_22_IMAGE or (family == TEXT_TO_VIDEO and width == _WIDTH_OF_14B)):
        raise _which_expert(name)
    if expert in _EXPERT_FOLDERS and (family.boundary is None or width == _WIDTH_OF_1_3B):
        raise ModelError(f"'{name}' has no experts: only Wan 2.2 14B has. Set expert to auto.")
    fp8_share = sum(sizes[kind] for kind in _FP8) / max(sizes.total(), 1)
    return WanFiles(name, files, config, prefix, family, expert if expert in _EXPERT_FOLDERS else None, fp8_share)


def _which_expert(name: str) -> ModelError:
    return ModelError(
        f"'{name}' has the shape of Wan 2.2's two 14B experts, and its tensors do not say which it is. Set expert to "
        "high for the high-noise model, to low for the low-noise one, or to none for a model that works alone, such "
        "as Wan 2.1 14B."
    )


def _single_file(path: Path) -> tuple[dict[str, Any], str]:
    """The config and the prefix."""
    if path.is_file() and path.suffix.lower() not in (".safetensors", ".sft"):
        raise refusal(path.name, "a GGUF file" if path.suffix.lower() == ".gguf" else "not a safetensors file")
    header = read_header(path)
    prefix = next((prefix for prefix in _PREFIXES if f"{prefix}head.modulation" in header.shapes), None)
    if prefix is None:
        raise refusal(path.name, "not a Wan model as ComfyUI loads it")
    shapes = {name.removeprefix(prefix): shape for name, shape in header.shapes.items() if name.startswith(prefix)}
    overrides = json.loads(header.metadata.get("config", "{}")).get("transformer", {})
    if overrides.get("causal_ar"):
        raise refusal(path.name, "a causal model")
    if any(WEIGHT_SCALE.fullmatch(name) and math.prod(shape) != 1 for name, shape in shapes.items()):
        raise refusal(path.name, "quantised in another way than fp8 with one scale for each layer")
    known = _PLAIN, WEIGHT_SCALE, NOT_FOR_TRAINING
    if other := [name for name in shapes if not any(pattern.fullmatch(name) for pattern in known)]:
        raise refusal(path.name, f"another variant of Wan, with tensors such as {other[0]}")
    try:
        width, channels = shapes["patch_embedding.weight"][:2]
        heads = overrides.get("num_heads", max(width // 128, 1))
        config = {
            "num_attention_heads": heads,
            "attention_head_dim": width // heads,
            "in_channels": channels,
            "out_channels": shapes["head.head.weight"][0] // 4,
            "text_dim": shapes["text_embedding.0.weight"][1],
            "freq_dim": shapes["time_embedding.0.weight"][1],
            "ffn_dim": shapes["blocks.0.ffn.0.weight"][0],
            "num_layers": len({name.split(".")[1] for name in shapes if name.startswith("blocks.")}),
        }
    except KeyError as error:
        raise refusal(path.name, f"not a whole Wan model, since it lacks {error}") from error
    if "img_emb.proj.0.weight" in shapes:
        config |= {"image_dim": shapes["img_emb.proj.0.weight"][0], "added_kv_proj_dim": width}
    return config, prefix


def _diffusers_folder(path: Path, expert: str) -> tuple[str, tuple[Path, ...], dict[str, Any], str]:
    """The name, files and config, and the expert, which the folder's own name may tell."""
    path = path.resolve()
    root = path.parent if path.name in _EXPERT_FOLDERS.values() else path
    folder = path / "transformer" if (path / "transformer").is_dir() else path
    if (root / _EXPERT_FOLDERS["low"]).is_dir():
        own = {name: kind for kind, name in _EXPERT_FOLDERS.items()}.get(path.name, expert)
        if own not in _EXPERT_FOLDERS or expert not in ("auto", own):
            raise ModelError(f"'{root.name}' holds two experts. Name its top folder, and set expert to high or low.")
        folder, expert = root / _EXPERT_FOLDERS[own], own
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise refusal(root.name, "not a diffusers folder with a readable config.json") from error
    if config.get("_class_name") != "WanTransformer3DModel":
        raise refusal(root.name, f"a {config.get('_class_name', 'model of another kind')}")
    if config.get("quantization_config"):
        raise refusal(root.name, "quantised in another way than fp8")
    if not (files := tuple(sorted(folder.glob("[!.]*.safetensors")))):
        raise refusal(root.name, "without safetensors weights")
    return root.name, files, config, expert


def _weights_by_type(file: Path, prefix: str) -> Counter[str]:
    """How many numbers the blocks' weights have."""
    header, sizes = read_header(file), Counter[str]()
    for name, kind in header.types.items():
        if name.startswith(f"{prefix}blocks.") and name.endswith(".weight"):
            sizes[kind] += math.prod(header.shapes[name])
    return sizes
