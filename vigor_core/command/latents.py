"""The option that decodes a store's latents."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from ..store.decoding import decode_missing
from ..store.entries import Entry
from .console import chosen_device, percent


def add_vae_option(parser: argparse.ArgumentParser) -> None:
    about = "wan_2.1_vae.safetensors, to decode and keep the videos of which a store has only the latent"
    parser.add_argument("--vae", type=Path, metavar="FILE", help=about)


def decode_latents(entries: Iterable[Entry], options: argparse.Namespace) -> None:
    decoder = None
    if options.vae:
        from ..models.networks import best_device
        from ..models.wan_vae import load_wan_decoder

        decoder = load_wan_decoder(options.vae, chosen_device(options) or best_device())
    decode_missing(entries, decoder, percent("Decoding"))
