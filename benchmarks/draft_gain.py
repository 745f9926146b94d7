"""Do drafts save denoiser calls? True distortion against calls, for best-of-N and for drafts at their defaults.

The pretrained toy Wan runs through ComfyUI's sampler and the product's own search, and the classic reward ranks.
Both methods draw on the same seeds. `saving` is how many times fewer calls drafts need to match best-of-8.
"""

import argparse
import sys
import tempfile
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np
import torch
import toy_wan
from comfy_host import part
from common import report
from line_plot import line_plot
from toy_in_comfy import Toy, ToyVae, euler

from vigor_core.preference.compose import compose_prompts
from vigor_core.training.model_files import trainable_wan
from vigor_core.training.wan import load_wan
from vigor_core.util.seeds import derived_seed

STEPS = 20
BEST_OF = (1, 2, 3, 4, 6, 8, 12)
DRAFTS = (2, 4, 6, 8, 10, 12, 16)
plans, search = part("vigor_core.search.drafts.plan"), part("vigor_core.search.drafts.search")


class RememberingScorer:
    """The searches of one prompt meet the same drafts again. Each is decoded and scored once."""

    scores_whole = True

    def __init__(self):
        self._scorer = part("vigor_core.search.drafts.scoring").DraftScorer(part("vigor_core").PointwiseReward())
        self.model, self._seen = self._scorer.model, {}

    def scored(self, generator, path, progress):
        key = path.seeds[0], path.tip.latent.step
        if key not in self._seen:
            self._seen[key] = self._scorer.scored(generator, path, progress)[0].windows[-1]
        known = self._seen[key]
        return part("vigor_core.search.scoring").with_whole_score(path, known.score, known.judged), None


@torch.inference_mode()
def one_prompt(folder, text):
    """For each best-of-N and then each search over drafts: the calls, and the winner's true distortion and travel."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    toy, scorer = Toy(load_wan(trainable_wan(folder))), RememberingScorer()
    latent = {"samples": torch.zeros(1, *toy_wan.SHAPE)}
    sampling = part("nodes.host.sampling").Sampling.of(toy.guider(text), *euler(STEPS), latent)

    def searched(plan):
        generator, toy.calls = part("nodes.host.draft_generator").StockGenerator(sampling, plan, ToyVae(toy, text)), 0
        return search.search_drafts(search.start_drafts(generator, plan, derived_seed(text)), plan, scorer)

    def truth(path):
        return toy_wan.truth([toy.own_latent(path.tip.latent.samples)])[:2]

    # A shorter list of seeds begins a longer one, so one run gives every best-of-N.
    takes = searched(plans.DraftPlan(STEPS, BEST_OF[-1]))
    order, each = [candidate.seeds[0] for candidate in takes.tree], toy.calls / BEST_OF[-1]
    rows = [(n * each, *truth(next(path for path in takes.paths if path.seeds[0] in order[:n]))) for n in BEST_OF]
    for seeds in DRAFTS:
        winner = searched(plans.DraftPlan.of(STEPS, seeds)).paths[0]
        rows.append((toy.calls, *truth(winner)))
    return rows


def saving(means):
    """The calls are interpolated to where drafts reach best-of-8 and stay there. 0 if they never do."""
    (calls, target, _), drafts = means[BEST_OF.index(8)], means[len(BEST_OF) :]
    needed = np.interp(-target, -np.maximum.accumulate(drafts[::-1, 1])[::-1], drafts[:, 0], right=np.inf)
    return float(calls / needed)


def main(folder, prompts, seed, plot):
    if not folder.exists():
        toy_wan.pretrain(folder, 3000, seed, 0.0)
    texts, found = [prompt.text for prompt in compose_prompts(prompts, derived_seed("drafts", seed))], []
    with get_context("spawn").Pool() as pool:
        for rows in pool.imap(partial(one_prompt, folder), texts):
            found.append(rows)
            print(f"{len(found)} of {prompts}", end="\r", file=sys.stderr)
    found = np.array(found)
    means, errors = found.mean(axis=0), found[..., 1].std(axis=0) / np.sqrt(prompts)
    resampled = [
        saving(found[rows].mean(axis=0)) for rows in np.random.default_rng(0).integers(prompts, size=(1000, prompts))
    ]

    lines = {"best of N": means[: len(BEST_OF), :2].T, "drafts": means[len(BEST_OF) :, :2].T}
    titles = "True distortion of the winning clip, in pixels (toy Wan)", "denoiser calls"
    line_plot(plot, lines, {calls: str(calls) for calls in range(0, STEPS * BEST_OF[-1] + 1, 40)}, 0.2, *titles)
    names = [*(f"best of {n}" for n in BEST_OF), *(f"drafts of {n} seeds" for n in DRAFTS)]
    rows = [
        (name, f"{calls:.0f}", bend, error, travel / means[0, 2])
        for name, (calls, bend, travel), error in zip(names, means, errors, strict=True)
    ]
    default, best_of_8 = means[len(BEST_OF) + DRAFTS.index(plans.DEFAULT_SEEDS)], means[BEST_OF.index(8)]
    figures = {"saving": saving(means), "saving_90_percent": np.quantile(resampled, [0.05, 0.95]).tolist()}
    figures |= {"motion_kept": default[2] / means[0, 2], "calls": default[0], "drafts": default[1]}
    paired = found[:, len(BEST_OF) + DRAFTS.index(plans.DEFAULT_SEEDS), 1] - found[:, BEST_OF.index(8), 1]
    figures |= {"over_best_of_8": paired.mean(), "over_best_of_8_error": paired.std() / np.sqrt(prompts)}
    figures |= {"best_of_8": best_of_8[1], "none": means[0, 1], "prompts": prompts}
    report(("search", "calls", "true distortion, px", "standard error", "motion kept"), rows, figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep the pretrained toy here, or reuse it")
    parser.add_argument("--plot", type=Path, default=Path("demo/draft_gain.png"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main((options.keep or Path(scratch)) / "base", options.prompts, options.seed, options.plot)
