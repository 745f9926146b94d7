"""The drafts' part of `flops.py`: Wan 2.2 14B through the product's own search and ComfyUI's sampler."""

import random
from contextlib import ExitStack
from functools import partial
from unittest import mock

import torch
from comfy_host import comfy, part
from flops_search import full_size_decoders, full_size_wan, without_memory_limits
from meta_tensors import META, Count

SIZES = {"dim": 5120, "ffn_dim": 13824, "num_heads": 40, "num_layers": 40, "in_dim": 16}
SCHEDULES = {"20_steps": (20, 3.5, 12), "4_steps": (4, 1.0, 10)}  # Steps, CFG and seeds, as in workflows 21 and 22.


class ChanceScorer:
    """It decodes as the product does. The classic reward has no operations of the kind that is counted."""

    scores_whole, model, _chance = True, mock.Mock(), random.Random(0)

    def scored(self, generator, path, progress):
        generator.images(path.tip, progress)
        score = part("vigor_core.reward.score").Score(self._chance.random(), "ok", "")
        return part("vigor_core.search.scoring").with_whole_score(path, score, judged=True), None


@torch.inference_mode()
def draft_flops():
    experts = [full_size_wan(comfy.supported_models.WAN21_T2V, **SIZES) for _ in range(2)]
    (vae, tiny), prompt = full_size_decoders(), [[torch.zeros(1, 512, 4096, device=META), {}]]
    plans, search = part("vigor_core.search.drafts.plan").DraftPlan, part("vigor_core.search.drafts.search")
    latent, figures, known = {"samples": torch.zeros(1, 16, 21, 60, 104)}, {}, {}
    for schedule, (steps, cfg, seeds) in SCHEDULES.items():
        guiders = [comfy.samplers.CFGGuider(expert) for expert in experts]
        for guider in guiders:
            guider.set_conds(prompt, prompt)
            guider.set_cfg(cfg)
        sampler, sigmas = comfy.samplers.ksampler("euler"), torch.linspace(1, 0, steps + 1)
        sampling = part("nodes.host.sampling").Sampling.of(guiders[0], sampler, sigmas, latent, guiders[1])
        drafts = plans.of(steps, seeds, switch=sampling.switch)
        searches = {"best_of_8": (plans(steps, 8, switch=sampling.switch), None), "drafts": (drafts, tiny)}
        for name, (plan, scoring_vae) in (searches | {"drafts_full_vae": (drafts, None)}).items():
            count = Count()
            calls = [("generator", expert.model.diffusion_model, "forward") for expert in experts]
            calls += [(kind, each, "decode") for kind, each in (("vae", vae), ("tiny", tiny))]
            counted = [
                (owner, call, count.traced_once(getattr(owner, call), kind, known)) for kind, owner, call in calls
            ]
            with ExitStack() as stack:
                for patch in (*counted, *without_memory_limits()):
                    stack.enter_context(mock.patch.object(*patch))
                generator = part("nodes.host.draft_generator").StockGenerator(sampling, plan, vae, scoring_vae)
                beam = search.start_drafts(generator, plan, 0)
                figures[f"{schedule}_{name}"] = count.run(partial(search.search_drafts, beam, plan, ChanceScorer()))
            figures[f"{schedule}_{name}_decoder"] = count.parts["vae"] + count.parts["tiny"]
    return figures
