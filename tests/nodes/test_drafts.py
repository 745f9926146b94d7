"""Search Drafts, in a real ComfyUI on tiny models. A user's reward stands in, since only the order matters."""

import shutil
import time

import numpy as np
import pytest

from support.comfyui import NodeError
from support.graphs import Drafts, generation, meter, scene
from vigor_core import CandidateStore
from vigor_core.util.seeds import candidate_seeds
from vigor_core.util.tensor_files import read_tensors

SAMPLERS = "euler uni_pc dpmpp_2m res_multistep heun lcm euler_ancestral euler_ancestral_cfg_pp dpmpp_2m_sde".split()


@pytest.mark.parametrize(
    ("model", "sampler", "options"),
    [
        *(("wan_t2v", sampler, {}) for sampler in SAMPLERS),
        *(("wan_i2v", sampler, {"two_experts": True}) for sampler in ("euler", "uni_pc", "euler_ancestral")),
        ("wan_i2v", "euler", {"two_experts": True, "steps": 4, "cfg": 1.0}),
        ("wan_5b", "uni_pc", {}),
        ("ltx", "euler_ancestral", {}),
        ("ltx_av", "euler_ancestral_cfg_pp", {"cfg": 1.0}),
    ],
)
def test_the_winner_is_what_the_stock_sampler_makes_of_its_seed(server, model, sampler, options):
    setup = Drafts(server, model, sampler, **options)
    latent, seed, _, _ = setup.result(seed=5, seeds=3, keep="2")
    assert seed in candidate_seeds(5, 3)
    assert np.isfinite(latent["values"]).all()
    stock = Drafts(server, model, sampler, **options)
    assert latent == stock.see(stock.stock(seed))


@pytest.mark.parametrize(
    ("options", "calls"),
    [
        ({"checkpoints": "2, 6", "keep": "3, 1", "look_ahead": 0}, [4 * 2 + 3 * 2, 3 * 2 + 2]),
        ({"checkpoints": "1", "keep": "2"}, [4 * (1 + 1) + 2 * 3, 2 * 4]),
        ({"checkpoints": "none"}, [4 * 4, 4 * 4]),
        ({"checkpoints": "none", "good_enough": 0.01}, [4 * 4, 4]),
        ({"checkpoints": "4", "keep": "1", "children": 3}, [4 * 4, 3 * 4]),
    ],
)
def test_each_expert_works_once_and_no_step_is_computed_twice(server, options, calls):
    assert Drafts(server, two_experts=True, cfg=1.0).result(**options)[3]["calls_in_a_row"] == calls


def test_a_draft_is_the_samplers_own_prediction_through_the_tiny_decoder(server):
    setup = Drafts(server, two_experts=True)
    tiny = setup.graph.out("VAELoader", vae_name="tiny.safetensors")
    node = setup.search(seed=7, seeds=1, checkpoints="3", look_ahead=0, scoring_vae=tiny)
    setup.graph.add("Probe", value=(node, 5))
    draft, take = server.run(setup.graph)[node]["vigor_tree"][0]["candidates"]

    def brightness(latent, vae):
        images = setup.graph.out("VAEDecode", samples=latent, vae=vae)
        clamped = setup.graph.out("ImageBlend", image1=images, image2=images)
        return setup.see(
            setup.graph.out("VigorScoreClip", clip=clamped, reward_model=setup.graph.out("BrightnessReward"))
        )

    inputs = {
        **setup.prompts,
        "sampler": setup.sampler,
        "latent_image": setup.latent,
        "noise_seed": 7,
        "cfg": setup.cfg,
    }
    early = setup.graph.out("SplitSigmas", sigmas=setup.sigmas, step=3)
    predicted = setup.graph.add("SamplerCustom", model=setup.models[0], sigmas=early, **inputs), 1
    assert draft["reward"] == pytest.approx(brightness(predicted, tiny)["reward"], rel=1e-5)
    assert take["reward"] == pytest.approx(brightness(setup.stock(7), setup.vae)["reward"], rel=1e-5)


def test_a_branched_take_is_saved_with_its_seeds_and_replays_at_the_cost_of_one(server):
    settings = {"checkpoints": "2, 5", "keep": "1", "children": 4, "variation": 0.8}
    setup = Drafts(server, sampler="dpmpp_2m", cfg=1.0)
    node = setup.search(seeds=2, **settings)
    setup.graph.add("SaveVideo", video=(node, 0), codec="auto", filename_prefix="replay/drafts")
    (latent,), (seed,) = server.see(setup.graph, (node, 2), (node, 3))
    assert latent != setup.see(setup.stock(seed))
    shutil.copy(next((server.output / "replay").glob("drafts*")), server.input / "branched.mp4")

    again = Drafts(server, sampler="dpmpp_2m", cfg=1.0)
    video = again.graph.out("LoadVideo", file="branched.mp4")
    replayed, _, _, calls = again.result(seed=99, replay=video)
    assert (replayed, calls["calls_in_a_row"]) == (latent, [8])


def test_a_branch_one_step_from_the_end_still_takes_that_step(server):
    def spread(**options):
        return np.std(
            Drafts(server, sampler="uni_pc", steps=4, cfg=1.0).result(checkpoints="3", **options)[0]["values"]
        )

    assert spread(seed_path="1, step 3: 2, variation 0.01") == pytest.approx(spread(seed_path="1"), rel=0.1)


def test_a_take_whose_scoring_fails_is_saved_all_the_same(server):
    setup = Drafts(server, text="failing")
    with pytest.raises(NodeError, match="out of memory"):
        setup.result(seeds=1, checkpoints="none", reward_model=setup.graph.out("FailingReward"))
    (kept,) = (server.output / "vigor" / "drafts").glob("*.mp4")
    kept.unlink()


def test_what_a_noise_mask_keeps_stays_clean_through_both_experts(server):
    setup = Drafts(server, two_experts=True)
    frames = setup.graph.out("ImageScale", image=scene(setup.graph, 1, frames=9), width=64, height=64)
    source = setup.graph.out("VAEEncode", pixels=frames, vae=setup.vae)
    left = setup.graph.out("SolidMask", value=1.0, width=32, height=64)
    empty = setup.graph.out("SolidMask", value=0.0, width=64, height=64)
    mask = setup.graph.out("MaskComposite", destination=empty, source=left, operation="add")
    setup.latent = setup.graph.out("SetLatentNoiseMask", samples=source, mask=mask)
    made, given = (np.reshape(each["values"], each["shape"]) for each in (setup.result()[0], setup.see(source)))
    np.testing.assert_allclose(made[..., 4:], given[..., 4:], atol=1e-4)
    assert abs(made - given)[..., :4].mean() > 0.1


def test_ltx_keeps_its_sound_and_its_guide_frames_are_not_judged(server):
    setup = Drafts(server, "ltx_av")
    node = setup.search(seeds=2, audio_vae=(setup.graph.add("SilentAudio"), 1), fps=25.0)
    video = setup.see((node, 0))
    assert (video["shape"][0], video["fps"], video["audio"]["seconds"]) == (9, 25, 1)

    setup = Drafts(server, "ltx")
    picture = setup.graph.out("ImageFromBatch", image=scene(setup.graph, 1, frames=2))
    guide = setup.graph.add(
        "LTXVAddGuide", **setup.prompts, vae=setup.vae, latent=setup.latent, image=picture, frame_idx=-1
    )
    setup.prompts, setup.latent = {"positive": (guide, 0), "negative": (guide, 1)}, (guide, 2)
    node = setup.search(seeds=2)
    assert (setup.see((node, 1))["shape"][0], setup.see((node, 2))["shape"][2]) == (9, 3)


def test_drafts_that_cannot_be_judged_all_go_on_and_the_report_says_so(server):
    setup = Drafts(server, cfg=1.0)
    _, seed, report, calls = setup.result(seed=3, look_ahead=0, reward_model=setup.graph.out("NoReward"))
    assert (seed, calls["calls_in_a_row"]) == (3, [4 * 8])
    assert report.startswith("VIGOR could not choose")
    assert "4 drafts could not be judged at step 1" in report


def test_calibration_finishes_every_seed_and_gives_the_best(server):
    _, seed, report, _ = Drafts(server).result(seeds=6, mode="calibrate")
    assert seed == Drafts(server).result(seeds=6, checkpoints="none")[1]
    assert [line[:25] for line in report.splitlines() if line.startswith("Step")] == [
        f"Step {step}: 6 of 6 drafts jud" for step in (1, 2, 3, 4)
    ]


def test_cancel_saves_the_best_finished_take(server):
    setup = Drafts(server, text="cancelled")
    (held := server.input / "held").touch()
    reviews = server.base / "user" / "__vigor" / "reviews"
    setup.graph.add(
        "Probe", value=(setup.search(seeds=40, checkpoints="none", reward_model=setup.graph.out("HeldReward")), 3)
    )
    before, prompt = set(reviews.glob("*.json")), server.queue(setup.graph)
    while set(reviews.glob("[!.]*.json")) <= before and not server.call(f"/history/{prompt}"):
        time.sleep(0.05)
    server.call("/interrupt", {})
    assert server.wait(prompt)["status"]["messages"][-1][0] == "execution_interrupted"
    held.unlink()
    (kept,) = (server.output / "vigor" / "drafts").glob("*.mp4")
    shutil.move(kept, server.input / "kept.mp4")
    again = Drafts(server, text="cancelled")
    assert again.result(replay=again.graph.out("LoadVideo", file="kept.mp4"))[1] in candidate_seeds(0, 3)


@pytest.mark.parametrize(
    ("message", "model", "options"),
    [
        ("rising numbers from 1 to 7", "wan_t2v", lambda setup: {"checkpoints": "3, 8"}),
        ("6 seeds or more", "wan_t2v", lambda setup: {"mode": "calibrate"}),
        ("no draft to pick from", "wan_t2v", lambda setup: {"mode": "pick by eye", "checkpoints": "none"}),
        ("has no sound", "wan_t2v", lambda setup: {"audio_vae": setup.vae}),
        ("not one for sound", "ltx_av", lambda setup: {"audio_vae": setup.vae}),
        ("is causal", "wan_causal", lambda setup: {}),
        (
            "scoring_vae does not decode",
            "wan_5b",
            lambda setup: {"scoring_vae": setup.graph.out("VAELoader", vae_name="tiny.safetensors")},
        ),
        (
            "whole schedule",
            "wan_t2v",
            lambda setup: {"sigmas": setup.graph.out("SplitSigmas", sigmas=setup.sigmas, step=4)},
        ),
        (
            "batch size to 1",
            "wan_t2v",
            lambda setup: {"latent": setup.graph.out("RepeatLatentBatch", samples=setup.latent, amount=2)},
        ),
    ],
)
def test_what_cannot_be_searched_is_refused_before_any_work(server, message, model, options):
    setup = Drafts(server, model)
    with pytest.raises(NodeError, match=message):
        setup.result(**options(setup))
    assert "calls_in_a_row" not in meter(server)


def test_generate_candidates_takes_a_second_expert_and_loads_each_once_for_a_prompt(server):
    def generate(**options):
        meter(server)
        graph = server.graph()
        inputs = generation(graph, "experts", prompts=graph.out("VigorComposePrompts", count=1), for_training=False)
        low = graph.out("UNETLoader", unet_name="wan_t2v_low.safetensors")
        node = graph.add("VigorGenerateCandidates", **inputs | {"cfg": 1.0, "low_noise_model": low} | options)
        return server.run(graph)[node]["vigor_text"][0][:11], meter(server).get("calls_in_a_row")

    assert generate(seeds=3) == ("Generated 3", [3, 3])
    assert generate(seeds=5) == ("Generated 2", [2, 2])
    store = CandidateStore(server.output / "vigor" / "stores" / "experts")
    latents = [read_tensors(entry.latent_file)[0]["latent"] for entry in store.entries(store.prompt_ids()[0])]
    assert len({latent.sum().item() for latent in latents}) == 5
    with pytest.raises(NodeError, match="one of the two models has nothing to do"):
        generate(switch_step=2)


def test_the_sweep_compares_drafts_with_whole_takes_through_both_experts(server):
    meter(server)
    graph = server.graph()
    inputs = generation(graph, "draft sweep", prompts=graph.out("VigorComposePrompts", count=1))
    del inputs["seeds"]
    inputs["sigmas"] = graph.out("BasicScheduler", model=inputs["model"], scheduler="simple", steps=4)
    inputs["low_noise_model"] = graph.out("UNETLoader", unet_name="wan_t2v_low.safetensors")
    node = graph.add("VigorSearchSweep", **inputs, methods="drafts, sos", budgets="2")
    lines = server.run(graph)[node]["vigor_text"]
    assert [line.partition(":")[0] for line in lines] == ["no search", "sos, budget 2", "drafts, budget 2"]
    assert meter(server)["calls_in_a_row"] == [2, 2, 4, 4, 5 + 1, 2]
    graph[node]["inputs"]["methods"] = "sop"
    with pytest.raises(NodeError, match=r"not causal\. List some of sos, drafts"):
        server.run(graph)
