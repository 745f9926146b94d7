"""Tell from its header whether a model can be trained, and how large it is."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..util.errors import ModelError
from ..util.tensor_files import open_tensors

FAMILY = "Wan21"
_PREFIXES = ("model.diffusion_model.", "diffusion_model.", "model.", "")
_PLAIN = re.compile(
    r"(patch_embedding|(text|time)_embedding\.[02]|time_projection\.1|head\.head)\.(weight|bias)|head\.modulation"
    r"|blocks\.\d+\.(modulation|((self|cross)_attn\.([qkvo]|norm_[qk])|norm3|ffn\.[02])\.(weight|bias))"
)


@dataclass(frozen=True)
class WanFiles:
    name: str
    files: tuple[Path, ...]
    config: dict[str, Any]
    """For diffusers' WanTransformer3DModel."""
    prefix: str | None
    """What comes before Wan's own names, or None if the names are diffusers'."""


def refusal(name: str, kind: str) -> ModelError:
    return ModelError(
        f"'{name}' cannot be trained: it is {kind}. The trainer takes Wan 2.1 text-to-video in fp16, bf16 or fp32, "
        "such as wan2.1_t2v_1.3B_fp16.safetensors."
    )


def trainable_wan(path: Path) -> WanFiles:
    """A Wan 2.1 text-to-video file as ComfyUI has it, or a diffusers folder. Anything else is refused."""
    if path.is_dir():
        return _diffusers_folder(path)
    if path.is_file() and path.suffix.lower() not in (".safetensors", ".sft"):
        raise refusal(path.name, "quantised" if path.suffix.lower() == ".gguf" else "not a safetensors file")
    shapes, types, metadata = _header(path)
    prefix = next((prefix for prefix in _PREFIXES if f"{prefix}head.modulation" in shapes), None)
    if prefix is None:
        raise refusal(path.name, "not a Wan model as ComfyUI loads it")
    shapes = {name.removeprefix(prefix): shape for name, shape in shapes.items() if name.startswith(prefix)}
    overrides = json.loads(metadata.get("config", "{}")).get("transformer", {})
    other = [name for name in shapes if not _PLAIN.fullmatch(name)]
    try:
        width, channels = shapes["patch_embedding.weight"][:2]
        heads = overrides.get("num_heads", max(width // 128, 1))
        config = {
            "num_attention_heads": heads,
            "attention_head_dim": width // heads,
            "text_dim": shapes["text_embedding.0.weight"][1],
            "freq_dim": shapes["time_embedding.0.weight"][1],
            "ffn_dim": shapes["blocks.0.ffn.0.weight"][0],
            "num_layers": len({name.split(".")[1] for name in shapes if name.startswith("blocks.")}),
        }
    except KeyError as error:
        raise refusal(path.name, f"not a whole Wan model, since it lacks {error}") from error
    for found, kind in (
        (any(_quantised(types[prefix + name]) for name in shapes) or "_quantization_metadata" in metadata, "quantised"),
        (overrides.get("causal_ar"), "a causal model"),
        (channels == 48 or re.search(r"(high|low)[_ -]?noise", path.name, re.IGNORECASE), "a Wan 2.2 model"),
        (channels != 16 or any(name.startswith("img_emb.") for name in other), "an image-to-video or control model"),
        (other, f"another variant of Wan, with tensors such as {other[:1]}"),
    ):
        if found:
            raise refusal(path.name, kind)
    return WanFiles(path.name, (path,), config, prefix)


def _diffusers_folder(path: Path) -> WanFiles:
    folder = path / "transformer" if (path / "transformer").is_dir() else path
    name = (folder.resolve().parent if folder.resolve().name == "transformer" else folder.resolve()).name
    try:
        config = json.loads((folder / "config.json").read_bytes())
    except (FileNotFoundError, ValueError) as error:
        raise refusal(name, "not a diffusers folder with a readable config.json") from error
    files = tuple(sorted(folder.glob("[!.]*.safetensors")))
    for found, kind in (
        (
            config.get("_class_name") != "WanTransformer3DModel",
            f"a {config.get('_class_name', 'model of another kind')}",
        ),
        (not files, "without safetensors weights"),
        (
            config.get("quantization_config") or any(_quantised(t) for f in files for t in _header(f)[1].values()),
            "quantised",
        ),
        (config.get("in_channels") == 48 or (folder.parent / "transformer_2").is_dir(), "a Wan 2.2 model"),
        (config.get("in_channels", 16) != 16 or config.get("image_dim"), "an image-to-video or control model"),
    ):
        if found:
            raise refusal(name, kind)
    return WanFiles(name, files, config, None)


def _quantised(kind: str) -> bool:
    return kind not in ("F32", "F16", "BF16")


def _header(path: Path) -> tuple[dict[str, list[int]], dict[str, str], dict[str, str]]:
    """Each tensor's shape and type, and the metadata."""
    with open_tensors(path) as file:
        names = file.keys()
        slices = {name: file.get_slice(name) for name in names}
        shapes = {name: part.get_shape() for name, part in slices.items()}
        return shapes, {name: part.get_dtype() for name, part in slices.items()}, file.metadata() or {}
