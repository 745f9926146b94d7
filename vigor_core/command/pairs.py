"""Pair the best and the worst clip of each prompt in a candidate store, and print the path of the pairs' file.

Exits with 1 if there is no pair to train on, or if an import left clips out.
"""

import argparse
import json

from ..preference.pairs import PairRules, build_pairs
from ..store.candidates import CandidateStore
from ..store.filling import rescore_store
from ..util.errors import VigorError
from ..util.processes import Processes
from .console import folder, percent, say
from .latents import add_vae_option, decode_latents
from .reward_options import add_reward_options, reward_model, reward_options_given


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("store", type=folder, metavar="STORE", help="a candidate store, such as ComfyUI/output/vigor/stores/NAME")
    add("--import-gb3dv", type=folder, metavar="FOLDER", help="first copy GB3DV-25k from this folder into the store")
    add("--rescore", action="store_true", help="first score the videos with the reward model below")
    add("--score", default="", metavar="NAME", help="the score to pair by, if the store has several")
    add("--min-gap", type=float, default=PairRules.min_gap, help="between the two rewards (default: %(default)s)")
    add("--min-winner", type=float, default=PairRules.min_winner, help="the winner's least reward (%(default)s)")
    add("--held-out", type=float, default=PairRules.held_out, help="the share of prompts kept back (%(default)s)")
    add("--split", type=int, default=PairRules.split, help="the seed of that choice")
    add("--json", action="store_true", help="print the path and the counts as one JSON object")
    add_vae_option(parser)
    add_reward_options(parser)
    parser.set_defaults(run=run)


def run(options: argparse.Namespace, processes: Processes) -> int:
    if processes.size > 1:
        raise VigorError("`vigor pairs` takes one process. Run it without `accelerate launch`.")
    rules = PairRules(options.min_gap, options.min_winner, options.held_out, options.split)
    store, score = CandidateStore(options.store), options.score
    problems: list[str] = []
    if reward_options_given(options) and not options.rescore:
        raise VigorError("A reward model is used only with --rescore. Add that, or choose a stored score with --score.")
    if options.import_gb3dv:
        from ..preference.gb3dv import import_gb3dv

        count, problems = import_gb3dv(options.import_gb3dv, store, percent("Importing"), say)
        say("\n".join([f"Imported {count} videos, and left out {len(problems)}.", *problems[:10]]))
        if unseen := sum(not entry.video.exists() for entry in store):
            say(f"{unseen} have no video. They can be trained on as they are. To rescore or evaluate them, give --vae.")
    if options.rescore:
        store.check_exists()
        model = reward_model(options)
        decode_latents(store, options)
        score, count = rescore_store(store, model, score, percent("Scoring"))
        say(f"Scored {count} videos as '{score}'.")
    elif options.import_gb3dv:
        score = score or "reprojection_euclidean"
    pairs = build_pairs(store, score, rules, percent("Pairing"))
    say(pairs.summary())
    counts = {"training": len(pairs.training), "held_out": len(pairs.held_out), "dropped": pairs.dropped}
    print(json.dumps({"pairs": str(pairs.path), "score": pairs.score, **counts}) if options.json else pairs.path)
    return int(bool(problems) or not pairs.training)
