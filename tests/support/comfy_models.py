"""Writes tiny random models for ComfyUI's stock loaders: `python comfy_models.py COMFYUI MODELS_FOLDER`."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

TEXT_WIDTH = 32
PREFIXES = ("model.", "model._fsdp_wrapped_module.")


def randomised(model):
    """ComfyUI's layers start uninitialised."""
    weights = {}
    for key, tensor in model.state_dict().items():
        is_gain = key.endswith("gamma") or (tensor.ndim == 1 and key.endswith("weight"))
        spread = 0.02 if tensor.ndim == 1 else tensor[0].numel() ** -0.5
        weights[key] = torch.ones(tensor.shape) if is_gain else torch.randn(tensor.shape) * spread
    return weights


def main(comfyui, models):
    sys.path.insert(0, comfyui)
    import comfy.cli_args

    comfy.cli_args.args.cpu = True
    import comfy.ops
    from comfy.ldm.depth_anything_3.model import DepthAnything3Net
    from comfy.ldm.wan.model import WanModel
    from comfy.ldm.wan.vae import WanVAE
    from comfy.taesd.taehv import TAEHV

    def save(weights, name, **config):
        Path(models, name).parent.mkdir(parents=True, exist_ok=True)
        save_file(weights, Path(models, name), {"config": json.dumps({"transformer": config})} if config else None)

    torch.manual_seed(0)
    operations = comfy.ops.disable_weight_init
    for name, channels in (("wan_t2v", 16), ("wan_i2v", 36)):
        sizes = {"dim": 128, "ffn_dim": 64, "num_heads": 1, "num_layers": 2, "text_dim": TEXT_WIDTH}
        weights = randomised(WanModel(in_dim=channels, operations=operations, **sizes))
        save(weights, f"diffusion_models/{name}.safetensors", text_dim=TEXT_WIDTH)
        if name == "wan_t2v":
            save(weights, "diffusion_models/wan_causal.safetensors", text_dim=TEXT_WIDTH, causal_ar=True)
            # As upstream saves them. Only the first file's moving average holds the same weights.
            plain, wrapped = ({prefix + key: value for key, value in weights.items()} for prefix in PREFIXES)
            other = {key: value / 2 for key, value in plain.items()}
            folder = Path(models, "diffusion_models")
            torch.save({"generator": other, "generator_ema": wrapped}, folder / "framewise.pt")
            torch.save({"generator": plain, "generator_ema": other}, folder / "chunkwise.pt")
            torch.save({"generator": {k: v for k, v in plain.items() if "norm3" not in k}}, folder / "partial.pt")
    lora = {"lora_A.weight": torch.randn(2, 128) / 8, "lora_B.weight": torch.randn(128, 2) / 8}
    save({f"diffusion_model.blocks.0.self_attn.v.{key}": value for key, value in lora.items()}, "loras/wan.safetensors")
    save(randomised(WanVAE(dim=4, z_dim=16, temperal_downsample=[False, True, True])), "vae/wan.safetensors")
    save(randomised(TAEHV(16)), "vae/tiny.safetensors")

    depth = DepthAnything3Net(
        "vits", (5, 7, 9, 11), 4, 4, 4, True, "dualdpt", 768, 2, 16, [8] * 4, has_cam_dec=True, operations=operations
    )
    weights = randomised(depth)
    for layer, bias in (("fc_t", [0.0, 0, 0]), ("fc_qvec", [0.0, 0, 0, 1]), ("fc_fov.0", [0.7, 1.1])):
        weights[f"cam_dec.{layer}.weight"] /= 200
        weights[f"cam_dec.{layer}.bias"] = torch.tensor(bias)
    save(
        {f"model.diffusion_model.{key}": value for key, value in weights.items()}, "geometry_estimation/da3.safetensors"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
