"""Does training help? Pretrain a toy Wan, then generate, score, pair and train as the product does.

The classic reward ranks the clips. The true distortion is then read from samples of held-out prompts and fresh seeds.
"""

import argparse
import sys
import tempfile
from functools import partial
from itertools import product
from pathlib import Path

import torch
import toy_wan
from common import report
from PIL import Image

from vigor_core import CandidateStore, PointwiseReward, TrainingSettings, build_pairs, train_lora
from vigor_core.preference.compose import compose_prompts
from vigor_core.store.entries import Generated, Origin, Prompt
from vigor_core.store.filling import fill_store
from vigor_core.training.lora import Lora
from vigor_core.training.model_files import trainable_wan
from vigor_core.training.wan import load_wan
from vigor_core.util.seeds import candidate_seeds, derived_seed
from vigor_core.util.tensor_files import read_tensors
from vigor_core.video.encode import write_video

# The toy is 4,000 times smaller than Wan 1.3B, and needs a higher learning rate. Its errors are means over 320 numbers
# and not two million, so they differ far more between clips, and it needs a lower beta. The rest are the defaults.
TOY = {"learning_rate": 1e-4, "beta": 100.0, "gradient_checkpointing": False, "check_every": 100, "expert": "none"}
EQ_8 = [(0, 0), (0.1, 0), (1, 0), (10, 0), (1, 0.1), (1, 1)]


def with_start_image(prompt, folder):
    folder.mkdir(exist_ok=True)
    first = next(toy_wan.decode(toy_wan.start_latent(prompt.text)[0], prompt.text))
    Image.fromarray(first).save(file := folder / f"{prompt.id}.png")
    return Prompt(prompt.text, file)


def pairs_from(model, folder, seed, from_image):
    def prepare(prompt, seeds):
        def generate(seed):
            latent = toy_wan.sample(model, [prompt.text], [derived_seed(prompt.text, seed)])
            save = partial(write_video, frames=toy_wan.decode(latent[0], prompt.text))
            start = toy_wan.start_conditioning(toy_wan.start_latent(prompt.text)) if from_image else {}
            return Generated(save, {"latent": latent}, {"context": toy_wan.context(prompt.text), **start})

        return generate

    store, origin = CandidateStore(folder), Origin("toy", "toy", "Wan21", "toy")
    prompts = compose_prompts(80, seed)
    if from_image:
        prompts = [with_start_image(prompt, folder.with_name("starts")) for prompt in prompts]
    fill_store(store, prompts, candidate_seeds(seed, 4), origin, prepare, PointwiseReward())
    return build_pairs(store)


def stills_among_winners(pairs):
    """The share of prompts that a still wins: in our pairs, and if Eq. 4 alone were to choose."""

    def share(entries):
        return sum(toy_wan.is_still(read_tensors(entry.latent_file)[0]["latent"][0]) for entry in entries) / len(
            entries
        )

    prompts = [pairs.store.entries(prompt) for prompt in pairs.store.prompt_ids()]
    least_error = [min(entries, key=lambda entry: entry.score(PointwiseReward()).error_px) for entries in prompts]
    winners = [pairs.entries(pair)[0] for pair in pairs.training + pairs.held_out]
    return {"still_winners": share(winners), "still_winners_by_eq4": share(least_error)}


def main(folder, seed, sweep, stills, from_image):
    if not (folder / "base").exists():
        toy_wan.pretrain(folder / "base", 8000 if from_image else 3000, seed, stills, from_image)
    source = trainable_wan(folder / "base", "none")
    pairs = pairs_from(load_wan(source), folder / "store", seed, from_image)
    print(pairs.summary(), file=sys.stderr)
    texts = [prompt.text for prompt in pairs.prompts_for_comparison()] * 64

    def measure(lora):
        model = load_wan(source)
        Lora(model, 1, 1, 0, start_from=lora)
        return toy_wan.truth(toy_wan.sample(model, texts, [derived_seed("fresh", i) for i in range(len(texts))]))

    def train(name, method, start_from=None, **changes):
        settings = TrainingSettings.of(method, seed=seed, **TOY | changes)
        return train_lora(pairs, folder / "base", folder / name, settings, start_from, torch.device("cpu"))

    loras = {"base": None, "sft": train("sft", "sft"), "dpo": train("dpo", "dpo")}
    loras["sft_dpo"] = train("sft_dpo", "dpo", loras["sft"])
    loras["dpo_default_beta"] = train("dpo_default_beta", "dpo", beta=TrainingSettings.beta)
    for beta, (motion, smoothness) in product((100, 20), EQ_8) if sweep else ():
        name = f"beta {beta}, motion {motion}, smoothness {smoothness}"
        loras[name] = train(name, "dpo", beta=beta, motion_weight=motion, smoothness_weight=smoothness)
    found = {name: measure(lora) for name, lora in loras.items()}
    base, travel, _ = found["base"]
    rows = [
        (name, bend, f"{1 - bend / base:.0%}", moved / travel, f"{stills:.0%}")
        for name, (bend, moved, stills) in found.items()
    ]
    figures = {name: bend for name, (bend, _, _) in found.items()} | {"motion_kept": found["dpo"][1] / travel}
    figures |= {f"stills_{name}": found[name][2] for name in ("base", "dpo")} | stills_among_winners(pairs)
    report(("model", "true distortion, px", "gain", "motion kept", "stills"), rows, figures)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--sweep", action="store_true", help="also try other weights for Eq. 8")
    parser.add_argument("--stills", type=float, default=0.0, help="the share of sliding stills that the toy learns")
    parser.add_argument("--from-image", action="store_true", help="an image-to-video toy")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="work here, and reuse what is there")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(options.keep or Path(scratch), options.seed, options.sweep, options.stills, options.from_image)
