"""The search, in a real ComfyUI on a tiny Wan and VAE. A user's reward stands in where only the order matters."""

import json
import shutil
import time

import numpy as np
import pytest

from support.comfyui import NodeError
from support.graphs import Setup, meter


@pytest.mark.parametrize(("block", "image", "length"), [(1, False, 13), (1, True, 13), (3, False, 21), (3, True, 25)])
def test_a_budget_of_one_is_the_stock_sampler_and_streamed_frames_are_the_full_decode(server, block, image, length):
    setup = Setup(server, block=block, image=image, length=length, lora=image)
    stock = setup.stock()
    expected, decoded = setup.see(stock), setup.see(setup.graph.out("VAEDecode", samples=stock, vae=setup.vae))
    meter(server)
    setup = Setup(server, block=block, image=image, length=length, lora=image)
    latent, images, _, calls = setup.finish(setup.step("", setup.start(), method="beam", paths=1, children=1))
    assert latent == expected
    assert calls["Decoder3d"] == latent["shape"][2]  # Once for each latent frame, and never again for the result.
    assert images["shape"] == decoded["shape"] == [length, 48, 64, 3]
    np.testing.assert_allclose(images["sample"], decoded["sample"], atol=1e-4)


def test_the_tiny_decoder_streams_its_full_decode_and_the_result_uses_the_full_vae(server):
    setup = Setup(server, seed=4)
    tiny, stock = setup.graph.out("VAELoader", vae_name="tiny.safetensors"), setup.stock()
    small, full = (setup.graph.out("VAEDecode", samples=stock, vae=vae) for vae in (tiny, setup.vae))
    clamped = setup.graph.out("ImageBlend", image1=small, image2=small)
    whole = setup.see(setup.graph.out("VigorScoreClip", clip=clamped, reward_model=setup.reward))
    _, images, report, _ = setup.finish(setup.step("", setup.start(scoring_vae=tiny), method="sos", paths=1))
    assert report["reward"] == pytest.approx(whole["reward"], rel=1e-4)
    assert images["sample"] == setup.see(full)["sample"]
    setup.vae = tiny
    streamed = setup.finish(setup.step("", setup.start(), children=1))[1]
    np.testing.assert_allclose(streamed["sample"], setup.see(small)["sample"], atol=1e-4)


def test_steps_equal_the_one_node_cost_the_same_and_replay(server):
    meter(server)
    node, steps, replay = (Setup(server, seed=5, length=17) for _ in range(3))
    latent, images, report, calls = node.finish(node.step("", node.start(roots=2), method="beam", paths=2, children=2))
    chained = steps.finish(steps.chain(steps.start(roots=2), 2, 2, rounds=4))
    assert (chained[0], chained[1]["sample"], chained[2], chained[3]) == (latent, images["sample"], report, calls)
    # Four candidates a block take four steps and one decode each. Only blocks that something grows from are committed.
    assert (calls["Decoder3d"], calls["bytes"], calls["has_buffer"]) == (20, 0, False)
    assert calls["CausalWanModel"] == 5 * 4 * 4 + 4 + 3 * 2
    assert len(set(report["seed_path"].split())) > 1
    again, _, _, calls = replay.finish(replay.start(seed_path=json.dumps(report)))
    assert (again, calls["CausalWanModel"]) == (latent, 5 * 4 + 4)


def test_forks_picks_and_rewinds_equal_a_fresh_replay_even_with_no_cache(server):
    results = []
    for budget in (2**31 - 1, 0):
        meter(server, budget=budget)
        setup = Setup(server, seed=6, image=True, length=17, seed_path=" " * bool(budget))
        beam = setup.chain(setup.start(), 2, 2, rounds=2)
        setup.finish(setup.step("", beam))  # Another use of the same beam must leave it as it was.
        beam = setup.step("Keep", setup.step("Score", setup.step("Branch", beam, children=2)), pick=3)
        beam = setup.step("", setup.step("Rewind", beam, keep_blocks=1), children=2, blocks=2)
        latent, images, report, _ = setup.finish(beam)
        results.append((latent, images["sample"], report))
    assert results[0] == results[1]
    replay = Setup(server, seed=99, image=True, length=17)
    assert replay.finish(replay.start(seed_path=report["seed_path"]))[0] == latent


def test_changing_a_late_node_reuses_the_earlier_ones(server):
    for children in (2, 3):
        setup = Setup(server, seed=7, image=True)
        early = setup.step("", setup.start(), children=4, blocks=2)
        calls = setup.finish(setup.step("", early, children=children))[3]
    assert calls["CausalWanModel"] == 3 + 3 * 4  # Three commits to replay the prefix, then the last block's children.


@pytest.mark.parametrize(("kind", "block"), [("frame-wise", 1), ("chunk-wise", 3)])
def test_upstream_checkpoints_load_as_causal(server, kind, block):
    file = f"{kind.replace('-', '')}.pt"
    ours = Setup(
        server, block=block, length=21, model=lambda g: g.out("VigorLoadCausalForcing", model_name=file, kind=kind)
    )
    stock = Setup(server, block=block, length=21)
    assert ours.finish(ours.start())[0] == stock.see(stock.stock())
    assert ours.see((ours.shared["model"][0], 1)) == block


def test_the_block_size_comes_from_the_loader_and_another_is_refused(server):
    def chunk_wise(graph):
        return graph.out("VigorLoadCausalForcing", model_name="chunkwise.pt", kind="chunk-wise")

    setup = Setup(server, block=0, length=21, lora=True, model=chunk_wise)
    assert setup.finish(setup.start())[2]["blocks"] == 2
    setup = Setup(server, block=1, length=21, lora=True, model=chunk_wise)
    with pytest.raises(NodeError, match="makes 3 latent frames at a time"):
        setup.finish(setup.start())


def test_the_models_wrappers_apply_as_in_the_stock_sampler(server):
    plain = Setup(server)
    setup = Setup(
        server, model=lambda g: g.out("Wrapped", model=g.out("UNETLoader", unet_name="wan_causal.safetensors"))
    )
    assert setup.finish(setup.start())[0] == setup.see(setup.stock()) != plain.see(plain.stock())


def test_a_saved_video_replays_through_the_whole_chain_without_searching(server):
    def chain(setup, **options):
        beam = setup.chain(setup.start(**options), 1, 3, rounds=2)
        return setup.step("", setup.step("Rewind", beam, keep_blocks=2), children=2)

    first = Setup(server, seed=11, length=17)
    beam = chain(first)
    video = first.graph.add("VigorSearchFinish", beam=beam), 3
    first.graph.add("SaveVideo", video=video, codec="auto", filename_prefix="replay/causal")
    latent, _, report, _ = first.finish(beam)
    shutil.copy(next((server.output / "replay").glob("causal*")), server.input / "searched.mp4")
    meter(server)
    again = Setup(server, seed=12, length=17)
    replayed, _, _, calls = again.finish(chain(again, replay=again.graph.out("LoadVideo", file="searched.mp4")))
    assert len(set(report["seed_path"].split())) > 1
    assert (replayed, calls["CausalWanModel"]) == (latent, 5 * 4 + 4)

    plain = Setup(server)
    with pytest.raises(NodeError, match="holds no seed path"):
        plain.finish(plain.start(replay=plain.graph.out("VigorRenderScene", frames=2)))


@pytest.mark.parametrize(
    ("message", "options"),
    [("only 4 blocks.*Make the video longer", {"rounds": 4}), ("16 paths with 17 children", {"children": 17})],
)
def test_a_mistake_late_in_a_chain_is_found_before_any_work(server, message, options):
    meter(server)
    setup = Setup(server, seed=13)
    beam = setup.chain(setup.start(), **{"paths": 16, "children": 2, "rounds": 3} | options)
    with pytest.raises(NodeError, match=f"A later node.*{message}"):
        setup.finish(beam)
    assert "CausalWanModel" not in meter(server)


def test_a_pick_after_a_search_with_good_enough_passes_the_rehearsal(server):
    setup = Setup(server, seed=15)
    beam = setup.step("", setup.start(), method="sos", paths=3, good_enough=0.99)
    assert setup.finish(setup.step("Keep", beam, pick=3))[2]["candidates"] == 3


def test_a_window_of_one_is_refused_with_the_prompt(server):
    setup = Setup(server)
    setup.step("Score", setup.step("Branch", setup.start()), window=1)
    with pytest.raises(NodeError, match="at least 2 latent frames"):
        server.queue(setup.graph)


def test_a_search_that_could_score_nothing_says_so(server):
    setup = Setup(server, seed=14)
    setup.reward = setup.graph.out("NoReward")
    beam = setup.step("", setup.start(), children=2)
    assert "could not choose" in setup.finish(beam)[2]["warning"]
    assert "could not choose" in server.run(setup.graph)[beam[0]]["vigor_tree"][0]["warning"]


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("not causal.*Search Drafts", {"model": lambda g: g.out("UNETLoader", unet_name="wan_t2v.safetensors")}),
        ("Use 9 or 21", {"block": 3}),
        ("needs .* GB", {"width": 8192, "length": 13}),
        ("is not a seed", {"seed_path": "12 x"}),
        ("4 missing", {"model": lambda g: g.out("VigorLoadCausalForcing", model_name="partial.pt")}),
        ("has no generator", {"model": lambda g: g.out("VigorLoadCausalForcing", model_name="wan_t2v.safetensors")}),
    ],
)
def test_what_cannot_be_searched_is_refused_before_any_work(server, message, options):
    meter(server)
    setup = Setup(server, **options)
    with pytest.raises(NodeError, match=message):
        setup.finish(setup.start())
    assert "CausalWanModel" not in meter(server)


def test_cancel_frees_the_caches(server):
    setup = Setup(server, seed=8, length=401)
    setup.graph.add("Probe", value=setup.step("", setup.start(), children=64))
    pictures = server.base / "user" / "__vigor" / "pictures"
    before, prompt = set(pictures.glob("*")), server.queue(setup.graph)
    while set(pictures.glob("[!.]*.jpg")) <= before and not server.call(f"/history/{prompt}"):
        time.sleep(0.05)
    server.call("/interrupt", {})
    assert server.wait(prompt)["status"]["messages"][-1][0] == "execution_interrupted"
    after = meter(server)
    assert (after["CausalWanModel"] > 0, after["bytes"], after["has_buffer"]) == (True, 0, False)


def test_an_unfinished_search_is_freed_with_comfyuis_node_cache(server):
    setup = Setup(server, seed=9)
    held = setup.see(setup.graph.out("SearchMeter", after=setup.step("", setup.start(), blocks=1)))
    assert (held["bytes"] > 0, held["has_buffer"]) == (True, True)
    server.call("/free", {"free_memory": True})
    deadline = time.monotonic() + 60
    while (after := meter(server))["has_buffer"] and time.monotonic() < deadline:
        time.sleep(0.5)
    assert (after["bytes"], after["has_buffer"]) == (0, False)
