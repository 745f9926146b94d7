"""Writes tiny random models for ComfyUI's stock loaders: `python comfy_models.py COMFYUI MODELS_FOLDER`."""

import json
import sys
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file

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


def scaled_fp8(weights, ending):
    """The tensors and the metadata, in ComfyUI's older form (`scale_weight`) or its newer one."""
    layers = [name.removesuffix(".weight") for name, tensor in weights.items() if tensor.ndim == 2]
    for layer in layers:
        scale = weights[f"{layer}.weight"].abs().max() / 448
        weights |= {
            f"{layer}.weight": (weights[f"{layer}.weight"] / scale).to(torch.float8_e4m3fn),
            f"{layer}.{ending}": scale,
        }
    if ending == "scale_weight":
        inputs = {f"{layer}.scale_input": torch.tensor(1.0) for layer in layers}
        return weights | inputs | {"scaled_fp8": torch.zeros(2, dtype=torch.float8_e4m3fn)}, {}
    form = {"format": "float8_e4m3fn", "full_precision_matrix_mult": True}
    return weights, {"_quantization_metadata": json.dumps({"layers": dict.fromkeys(layers, form)})}


def tiny_ltx(operations, save):
    """LTX-Video, LTX-2 with its sound, and their VAE."""
    from comfy.ldm.lightricks.av_model import LTXAVModel
    from comfy.ldm.lightricks.model import LTXVModel
    from comfy.ldm.lightricks.vae.causal_video_autoencoder import VideoVAE

    sizes = {"num_layers": 1, "num_attention_heads": 2, "attention_head_dim": 24, "cross_attention_dim": 48}
    video = {**sizes, "caption_channels": TEXT_WIDTH}
    save(randomised(LTXVModel(operations=operations, **video)), "diffusion_models/ltx.safetensors", **video)
    sound = {"audio_num_attention_heads": 2, "audio_attention_head_dim": 8, "audio_cross_attention_dim": 16}
    both = {**sizes, **sound, "caption_channels": TEXT_WIDTH // 2, "connector_num_layers": 0}
    save(randomised(LTXAVModel(operations=operations, **both)), "diffusion_models/ltx_av.safetensors", **both)

    blocks = [["compress_all", 1]] * 3 + [["res_x", 1]]
    config = {"dims": 3, "latent_channels": 128, "blocks": blocks, "patch_size": 4, "norm_layer": "pixel_norm"}
    config |= {"latent_log_var": "uniform", "encoder_base_channels": 4, "decoder_base_channels": 8}
    weights = randomised(VideoVAE(config=config))
    weights["per_channel_statistics.std-of-means"] = torch.ones(128)
    save(weights, "vae/ltx.safetensors", "vae", **config)


def main(comfyui, models):
    sys.path.insert(0, comfyui)
    import comfy.cli_args

    comfy.cli_args.args.cpu = True
    import comfy.ops
    from comfy.ldm.depth_anything_3.model import DepthAnything3Net
    from comfy.ldm.wan.model import VaceWanModel, WanModel
    from comfy.ldm.wan.vae import WanVAE
    from comfy.taesd.taehv import TAEHV

    def save(weights, name, part="transformer", **config):
        Path(models, name).parent.mkdir(parents=True, exist_ok=True)
        save_file(weights, Path(models, name), {"config": json.dumps({part: config})} if config else None)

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
            torch.save({"generator": plain, "critic": other}, folder / "causvid.pt")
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

    for name, channels in (("wan_t2v_low", 16), ("wan_i2v_low", 36)):
        weights = randomised(WanModel(in_dim=channels, operations=operations, **sizes))
        save(weights, f"diffusion_models/{name}.safetensors", text_dim=TEXT_WIDTH)
    weights = randomised(VaceWanModel(vace_layers=1, vace_in_dim=96, operations=operations, **sizes))
    save(weights, "diffusion_models/wan_vace.safetensors", text_dim=TEXT_WIDTH)
    weights = randomised(WanModel(in_dim=48, out_dim=48, operations=operations, **sizes))
    save(weights, "diffusion_models/wan_5b.safetensors", text_dim=TEXT_WIDTH)
    save(randomised(TAEHV(48)), "vae/wan_5b.safetensors")
    tiny_ltx(operations, save)
    weights = randomised(WanModel("i2v", in_dim=36, operations=operations, **sizes))
    save(weights, "diffusion_models/wan21_i2v.safetensors", text_dim=TEXT_WIDTH)
    for name, ending in (("wan_t2v", "scale_weight"), ("wan_i2v_low", "weight_scale")):
        weights, metadata = scaled_fp8(load_file(Path(models, f"diffusion_models/{name}.safetensors")), ending)
        metadata["config"] = json.dumps({"transformer": {"text_dim": TEXT_WIDTH}})
        save_file(weights, Path(models, f"diffusion_models/{name}_fp8.safetensors"), metadata)


if __name__ == "__main__":
    main(*sys.argv[1:])
