"""What do a reward and a search cost? TFLOPs of the product's own code at full size, for 832x480 and 81 frames."""

import argparse

import numpy as np
from common import report
from meta_tensors import META, teraflops
from plain_vggt import plain_reprojection
from vggt.models.vggt import VGGT

from vigor_core import Clip, FlowTracker, PointwiseReward, VggtBackend
from vigor_core.geometry.vggt.loading import vggt_from_weights
from vigor_core.models.networks import building_for_checkpoint


def full_size_vggt():
    """Upstream's model, and ours loaded from its tensors."""
    with building_for_checkpoint():
        upstream = VGGT().to(META).eval().requires_grad_(False)
    return upstream, vggt_from_weights(upstream.state_dict(), "meta", META)


def noise_clip():
    return Clip.from_array(np.random.default_rng(0).integers(0, 256, (81, 480, 832, 3), np.uint8))


def product_flops(network, preset="default", tracker=None):
    return teraflops(lambda: PointwiseReward(VggtBackend(network), tracker, preset).score(noise_clip()))


def reward_flops():
    upstream, network = full_size_vggt()
    plain = teraflops(lambda: plain_reprojection(upstream, noise_clip(), META))
    return {
        "reward_plain": plain,
        **{f"reward_{preset}": product_flops(network, preset) for preset in ("paper", "default")},
        "reward_one_pass": product_flops(network, tracker=FlowTracker()),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", choices=("reward", "search", "drafts"), help="the searches need the ComfyUI of `make setup`"
    )
    only, figures = parser.parse_args().only, {}
    if only in (None, "reward"):
        figures |= reward_flops()
    if only in (None, "search"):
        from flops_search import search_flops

        figures |= search_flops(full_size_vggt()[0].state_dict())
    if only in (None, "drafts"):
        from flops_drafts import draft_flops

        figures |= draft_flops()
    report(
        ["figure (TFLOPs unless it says GB)", "value"],
        [[name, f"{value:.1f}"] for name, value in figures.items()],
        figures,
    )


if __name__ == "__main__":
    main()
