"""Candidate stores of random latents, and a tiny Wan to train on them."""

import torch

from vigor_core import CandidateStore, Score
from vigor_core.store.entries import Generated, Origin, Prompt
from vigor_core.store.rankings import Ranking

ORIGIN = Origin("toy", "toy.safetensors", "Wan21", "recipe")
SETTINGS = "made up; settings"
RANKING = Ranking("made up", SETTINGS)


def add(store, text, seed, reward, status="ok", shape=(1, 16, 3, 4, 6), origin=ORIGIN, settings=SETTINGS, tokens=4):
    latent = torch.randn(shape, generator=torch.Generator().manual_seed(seed + sum(text.encode())))
    context = torch.randn(1, tokens, 32, generator=torch.Generator().manual_seed(len(text)))
    entry = store.add(Prompt(text), origin, seed, Generated(None, {"latent": latent}, {"context": context}))
    entry.attach_score(store.add_ranking(RANKING), Score(reward, status, settings, motion=20.0))
    return entry


def filled(folder, prompts=6):
    store = CandidateStore(folder)
    for number in range(prompts):
        for seed, reward in enumerate((0.9, 0.2)):
            add(store, f"prompt {number}", seed, reward, shape=(1, 16, 3, 4, 6 - number % 2))
    return store


def tiny_wan(folder):
    from diffusers import WanTransformer3DModel

    with torch.random.fork_rng():
        torch.manual_seed(0)
        WanTransformer3DModel((1, 2, 2), 2, 24, text_dim=32, freq_dim=16, ffn_dim=32, num_layers=2).save_pretrained(
            folder
        )
    return folder
