"""The search's part of `gpu_check.py`: one block of Search on Path, through ComfyUI's own models.

They are loaded whole, as with --disable-dynamic-vram.
"""

import time
from functools import partial

import torch
from comfy_host import comfy, part
from common import timed
from speed_vggt import random_vggt

from support.comfy_models import randomised
from support.networks import tiny_vggt

FULL_SIZE = {"dim": 1536, "ffn_dim": 8960, "num_heads": 12, "num_layers": 30}
TINY = {"dim": 128, "ffn_dim": 64, "num_heads": 1, "num_layers": 1}


def random_models(tiny, device):
    """Causal Wan and its VAE, as ComfyUI's loaders build them."""
    from comfy.ldm.wan.model import WanModel
    from comfy.ldm.wan.vae import WanVAE

    with device:
        wan = WanModel(operations=comfy.ops.disable_weight_init, **TINY if tiny else FULL_SIZE)
        vae = WanVAE(dim=4 if tiny else 96, z_dim=16, temperal_downsample=[False, True, True])
        weights = [{name: tensor.half().cpu() for name, tensor in randomised(each).items()} for each in (wan, vae)]
    metadata = {"config": '{"transformer": {"causal_ar": true}}'}
    return comfy.sd.load_diffusion_model_state_dict(weights[0], metadata=metadata), comfy.sd.VAE(weights[1])


@torch.inference_mode()
def one_block(tiny):
    """Four candidates for the last of 21 latent frames, which attends to the most. Only that block is timed."""
    steps, library, host = part("vigor_core.search.steps"), part("vigor_core"), part("nodes.host.wan_generator")
    memory = part("nodes.host.memory")
    device, cuda = memory.compute_device(), torch.cuda.is_available()
    weights = {name: each.cpu() for name, each in (tiny_vggt() if tiny else random_vggt(device)).state_dict().items()}
    vggt = part("vigor_core.geometry.vggt.loading").vggt_from_weights(weights, "random", device, memory.compute_dtype())
    backend = library.VggtBackend(memory.managed(vggt))
    models = {"vggt_one_pass": library.PointwiseReward(backend, library.FlowTracker())}
    if not tiny:
        models |= {"classic": library.PointwiseReward(), "vggt": library.PointwiseReward(backend)}

    patcher, vae = random_models(tiny, device)
    shape = (1, 16, 5, 4, 14) if tiny else (1, 16, 21, 60, 104)
    prompt, sigmas = [[torch.randn(1, 512, 4096), {}]], torch.tensor([1, 0.9375, 0.8333, 0.625, 0])
    generator = host.WanGenerator(
        host.CausalWan.of(patcher, prompt, sigmas, None, {"samples": torch.zeros(shape)}, 1), vae, vae
    )
    beam = steps.start(generator, 0, 1)
    beam = steps.branch(beam, 1, beam.remaining - 1)
    figures = {"estimate_without_reward_gb": generator.memory_needed / 1e9}
    for name, model in models.items():
        scorer = part("vigor_core.search.scoring").WindowScorer(model)
        scored = steps.score(beam, scorer)  # It decodes what came before, and loads the reward model.
        if cuda:
            torch.cuda.reset_peak_memory_stats()
        start, branched = time.perf_counter(), steps.branch(scored, 1 if tiny else 4, 1)
        for path in branched.paths:
            generator.frames(path.tip, lambda done: None)
        figures[name] = {"generate_and_decode_s": time.perf_counter() - start}
        figures[name]["score_s"] = timed(partial(steps.score, branched, scorer))
        if cuda:
            figures[name]["peak_gb"] = torch.cuda.max_memory_allocated() / 1e9

    comfy.model_management.unload_all_models()
    comfy.model_management.vram_state = comfy.model_management.VRAMState.NO_VRAM
    return figures | {"one_candidate_with_novram_s": timed(lambda: steps.score(steps.branch(scored, 1, 1), scorer))}
