"""The search's part of `flops.py`: whole searches through the product's own loop, cache and ComfyUI models."""

import random
import sys
from contextlib import ExitStack
from dataclasses import replace
from unittest import mock

import torch
from comfy_host import comfy, part
from meta_tensors import META, Count

CACHE_BYTES = 32 * 10**9  # What the cache gets on a machine with 64 GB free.
SEARCHES = {
    "sop_framewise": (1, "sop", 1, 4, True),
    "sop_framewise_one_pass": (1, "sop", 1, 4, True),
    "beam_framewise": (1, "beam", 4, 4, True),
    "sop_chunkwise": (3, "sop", 1, 4, True),
    "sop_framewise_full_vae": (1, "sop", 1, 4, False),
    "beam_framewise_full_vae": (1, "beam", 4, 4, False),
}


def full_size_wan(kind, **sizes):
    """In half precision on meta tensors."""
    config = kind({"image_model": "wan2.1", "model_type": "t2v", "out_dim": 16, **sizes})
    config.set_inference_dtype(torch.float16, None)
    return comfy.model_patcher.ModelPatcher(config.get_model({}, device=META), META, META)


def full_size_decoders():
    """The Wan 2.1 VAE and its tiny decoder."""
    from comfy.ldm.wan.vae import WanVAE
    from comfy.taesd.taehv import TAEHV

    vaes = []
    for network in (WanVAE(dim=96, z_dim=16, temperal_downsample=[False, True, True]), TAEHV(16)):
        vae = comfy.sd.VAE(network.to(torch.bfloat16).state_dict(), dtype=torch.bfloat16)
        vae.device = vae.output_device = META
        vae.first_stage_model.to(META)
        vaes.append(vae)
    return vaes


def without_memory_limits():
    """What to patch so that ComfyUI loads nothing and splits nothing."""
    import comfy.model_management as management

    return [
        (management, "load_models_gpu", lambda *arguments, **options: None),
        (management, "get_total_memory", lambda device: 80 * 10**9),
        (management, "get_free_memory", lambda *arguments, **options: 80 * 10**9),
        (management, "pytorch_attention_flash_attention", lambda: True),
        (management, "unet_offload_device", lambda: META),
    ]


@torch.inference_mode()
def search_flops(vggt_weights):
    sizes = {"dim": 1536, "ffn_dim": 8960, "num_heads": 12, "num_layers": 30, "in_dim": 16}
    patcher, (vae, tiny) = full_size_wan(comfy.supported_models.WAN21_CausalAR_T2V, **sizes), full_size_decoders()
    steps, library, host = part("vigor_core.search.steps"), part("vigor_core"), part("nodes.host.wan_generator")
    backend, tracker = part("vigor_core.geometry.vggt.backend"), part("vigor_core.geometry.vggt.tracker")
    network = part("vigor_core.geometry.vggt.loading").vggt_from_weights(vggt_weights, "meta", META)
    network.module.to(META)
    network = replace(network, host=lambda working_bytes: None)  # It is on its device already.
    prompt, sigmas = [[torch.zeros(1, 512, 4096, device=META), {}]], torch.tensor([1, 0.9375, 0.8333, 0.625, 0])
    latent = {"samples": torch.zeros(1, 16, 21, 60, 104)}
    # Which candidate wins is made up. Random scores make the beam change paths often, which is the costly case.
    chance = random.Random(0)
    score = part("vigor_core.reward.score").Score
    pointwise = part("vigor_core.reward.pointwise")

    def any_verdict(self, reprojections):
        return pointwise.Inspection(score(chance.random(), "ok", "", motion=20.0, measures={"view": 1.0}))

    figures, known = {}, {}
    for name, (block, method, paths, children, use_tiny) in SEARCHES.items():
        count, own_tracker = Count(), library.FlowTracker() if name.endswith("one_pass") else None
        reward = library.PointwiseReward(library.VggtBackend(network), own_tracker)
        scorer = part("vigor_core.search.scoring").WindowScorer(reward)
        calls = {
            "generator": [(patcher.model.diffusion_model, "forward")],
            "decoder": [(host.streaming, "_wan"), (host.streaming, "_tiny"), (vae.first_stage_model, "decode")],
            "dino": [(network.module.aggregator.patch_embed, "forward")],
            "vggt": [(backend, "attention_heatmaps"), (tracker, "_refine"), (network.module.camera_head, "forward")],
            "depth": [(network.module.depth_head, "forward")],
            "track features": [(network.module.track_head.feature_extractor, "forward")],
            # The first global block is always traced, since the heatmap listens to it.
            "blocks": [
                (b, "forward")
                for b in (*network.module.aggregator.frame_blocks, *network.module.aggregator.global_blocks[1:])
            ],
        }
        with ExitStack() as stack:
            for owner, attribute, value in [
                *(
                    (o, a, count.traced_once(getattr(o, a), kind, known))
                    for kind, where in calls.items()
                    for o, a in where
                ),
                *without_memory_limits(),
                (host.CACHE, "budget", lambda: CACHE_BYTES),
                (pointwise.PointwiseReward, "conclude", any_verdict),
            ]:
                stack.enter_context(mock.patch.object(owner, attribute, value))
            wan = host.CausalWan.of(patcher, prompt, sigmas, None, latent, block)
            generator = host.WanGenerator(wan, vae, tiny if use_tiny else vae)

            def whole_search(generator=generator, scorer=scorer, settings=(method, paths, children)):
                beam = part("vigor_core.search.methods").search(
                    steps.start(generator, 0, settings[1]), scorer, *settings
                )
                generator.result(steps.finish(beam).paths[0])

            figures[name] = count.run(whole_search)
            figures |= {f"{name}_{kind}": count.parts[kind] for kind in ("generator", "decoder")}
            figures[f"{name}_gb"] = generator.memory_needed / 1e9
        print(name, round(figures[name]), file=sys.stderr)
    return figures
