"""Retake Mask and Apply Retake, on rendered rooms."""

import numpy as np
import pytest

from support.comfyui import NodeError
from support.graphs import Drafts, scene

SIZE = {"frames": 33, "width": 416, "height": 240}
CUT = {**SIZE, "fault": "cut", "fault_size": 1.0}


def masked(graph, video, vae="wan", **options):
    score, vae = graph.out("VigorScoreClip", clip=video), graph.out("VAELoader", vae_name=f"{vae}.safetensors")
    return graph.add("VigorRetakeMask", clip=video, score=score, vae=vae, **options)


def test_a_better_retake_replaces_only_the_broken_part_and_keeps_the_sound(server):
    graph = server.graph()
    broken, sound = scene(graph, 1, **CUT), scene(graph, 1, **SIZE)
    original = graph.out("WithClock", images=broken, fps=12)
    mask = masked(graph, original)
    node = graph.add("VigorApplyRetake", original=original, retake=sound, mask=(mask, 0))
    wires = (mask, 0), original, sound, (node, 0), (node, 1), (node, 2)
    frames, before, retake, after, improved, score = (seen[0] for seen in server.see(graph, *wires))
    first = frames["means"].index(1)
    assert 8 < first <= 16
    assert (improved, score["verdict"], after["fps"], after["audio"]) == (True, "consistent", 12, before["audio"])
    assert after["means"][:first] == before["means"][:first]
    np.testing.assert_allclose(after["means"][first:], retake["means"][first:], atol=1e-6)


def test_a_retake_that_is_no_better_leaves_the_very_original(server):
    graph = server.graph()
    original = scene(graph, 1, **CUT)
    node = graph.add("VigorApplyRetake", original=original, retake=original, mask=(masked(graph, original), 0))
    (before,), (after,), (improved,) = server.see(graph, original, (node, 0), (node, 1))
    assert (after["id"], improved) == (before["id"], False)


def test_nothing_is_generated_for_a_take_that_holds(server):
    graph = server.graph()
    original = scene(graph, 1, **SIZE)
    retake = graph.out("Explodes", images=original)
    node = graph.add("VigorApplyRetake", original=original, retake=retake, mask=(masked(graph, original), 0))
    assert "the mask is empty" in server.run(graph)[node]["vigor_text"][0]


@pytest.mark.parametrize(("model", "vae"), [("wan_t2v", "wan"), ("ltx", "ltx")])
def test_as_a_noise_mask_it_frees_exactly_the_latent_frames_of_the_break(server, model, vae):
    setup = Drafts(server, model, steps=2)
    original = scene(setup.graph, 1, **CUT | {"width": 160, "height": 96})
    mask, source = masked(setup.graph, original, vae), setup.graph.out("VAEEncode", pixels=original, vae=setup.vae)
    setup.latent = setup.graph.out("SetLatentNoiseMask", samples=source, mask=(mask, 1))
    seen = server.see(setup.graph, (setup.search(seeds=1), 2), source, (mask, 1))
    (made,), (given,), (frames,) = seen
    change = abs(np.subtract(made["values"], given["values"])).reshape(given["shape"]).max(axis=(0, 1, 3, 4))
    assert (change > 1e-3).tolist() == list(map(bool, frames["means"]))
    assert 0 < sum(frames["means"]) < len(frames["means"]) - 1


def test_a_video_that_the_vae_would_crop_is_refused(server):
    graph = server.graph()
    graph.add("Probe", value=(masked(graph, scene(graph, 1, **CUT), "ltx"), 0))
    with pytest.raises(NodeError, match="Resize it to 416x224"):
        server.run(graph)
