"""The nodes, in a real ComfyUI."""

import csv
import time

import numpy as np
import pytest
from PIL import Image

from support.comfyui import NodeError
from support.graphs import scene
from support.networks import tiny_vggt
from vigor_core import Clip, PointwiseReward
from vigor_core.video.encode import write_video


def reward(graph, kind):
    loaders = {
        "vggt": {"geometry_model": ("VigorLoadVggt", {"model_name": "tiny.safetensors"})},
        "da3": {"geometry_model": ("LoadDA3Model", {"model_name": "da3.safetensors", "weight_dtype": "bf16"})},
        "cotracker": {"tracker": ("VigorLoadTracker", {"tracker_name": "random.safetensors"})},
    }.get(kind, {})
    models = {name: graph.out(node, **inputs) for name, (node, inputs) in loaders.items()}
    return graph.out("VigorRewardModel", max_points=2048 if kind == "classic" else 32, **models)


@pytest.mark.parametrize(("kind", "frames"), [("classic", 140), ("vggt", 4), ("da3", 2), ("cotracker", 2)])
def test_the_chained_stages_give_score_clips_number(server, kind, frames):
    graph = server.graph()
    clip = scene(graph, 1, frames=frames, speed=min(frames / 20, 1))
    inputs = {"clip": graph.out("ImageCrop", image=clip, width=518, height=140), "reward_model": reward(graph, kind)}
    geometry = graph.out("VigorEstimateGeometry", **inputs)
    heatmap = graph.add("VigorAttentionHeatmap", geometry=geometry), 1
    tracks = graph.out("VigorTrackPoints", points=graph.out("VigorSamplePoints", geometry=geometry, heatmap=heatmap))
    wires = graph.out("VigorReprojectionError", tracks=tracks), graph.out("VigorScoreClip", **inputs)
    (chained,), (whole,), (masks,), (file,) = server.see(
        graph, *wires, heatmap, graph.out("VigorSavePointErrors", tracks=tracks)
    )
    assert chained == whole
    assert masks["shape"] == [20 if frames > 130 else frames, 140, 518]
    with (server.output / file).open() as rows:
        assert np.mean([float(row["error_px"]) for row in csv.DictReader(rows)]) == pytest.approx(
            whole["error_px"], abs=1e-3
        )


def test_comfyui_manages_vggts_memory(server):
    graph = server.graph()
    score = graph.out("VigorScoreClip", clip=scene(graph, frames=2), reward_model=reward(graph, "vggt"))
    ((held,),) = server.see(graph, graph.out("LoadedModels", after=score))
    assert sum(p.numel() for name, p in tiny_vggt().named_parameters() if "point_head" not in name) in held


@pytest.mark.parametrize("output", [0, 1])
def test_the_winner_is_passed_on_untouched_and_a_broken_take_ranks_last(server, output):
    graph = server.graph()
    broken = graph.out("WithNan", images=scene(graph, 1))
    broken = broken if output else graph.out("CreateVideo", images=broken)
    takes = graph.list_of(broken, scene(graph, output, fault="warp"), scene(graph, output))
    rank = graph.add("VigorRankClips", clips=takes)
    seeds = graph.out("VigorSeedList", seed=5, count=3)
    picked = graph.out("VigorPickByRank", items=seeds, order=(rank, 1), top_k=2)
    given, best, order, scores, seeds, picked = server.see(graph, takes, (rank, 0), (rank, 1), (rank, 2), seeds, picked)
    assert (best, order, picked) == ([given[2]], [2, 1, 0], [seeds[2], seeds[1]])
    assert (seeds[0], len(set(seeds))) == (5, 3)
    assert "NaN" in scores[0]["message"]


def test_a_users_own_reward_ranks_alone_and_in_a_blend(server):
    graph = server.graph()
    sound = scene(graph, 1)
    takes = graph.list_of(graph.out("ImageInvert", image=sound), sound)
    own = graph.out("BrightnessReward")
    blend = graph.out("VigorBlendRewards", reward_a=own, weight_a=3, reward_b=graph.out("VigorEpipolarReward"))
    alone, blended = ((graph.add("VigorRankClips", clips=takes, reward_model=model), 2) for model in (own, blend))
    frames, alone, blended = server.see(graph, takes, alone, blended)
    for images, score, mixed in zip(frames, alone, blended, strict=True):
        assert score["reward"] == pytest.approx(np.mean(images["means"]), abs=1e-3)
        assert mixed["reward"] == pytest.approx(0.75 * score["reward"] + 0.25 * mixed["measures"]["part_2"])


def test_the_pixel_reward_runs_on_depth_anything(server):
    graph = server.graph()
    models = {
        "geometry_model": graph.out("LoadDA3Model"),
        "lpips": graph.out("VigorLoadLpips", model_name="random.safetensors"),
    }
    clip = scene(graph, frames=2, height=140)
    ((score,),) = server.see(
        graph, graph.out("VigorScoreClip", clip=clip, reward_model=graph.out("VigorPixelReward", **models))
    )
    assert score["model"] == "pixel reprojection; depth anything 3 (da3.safetensors); lpips (random.safetensors)"
    assert score["measures"]["mse"] > 0


def test_a_mask_reaches_the_reward(server):
    graph = server.graph()
    ((score,),) = server.see(
        graph, graph.out("VigorScoreClip", clip=scene(graph), mask=graph.out("SolidMask", value=1.0))
    )
    assert score["status"] == "unscorable"


def test_a_mask_reaches_takes_stores_and_sets_and_unknown_takes_are_not_ranked(server):
    graph, shot = server.graph(), "masked"
    mask, clips = graph.out("SolidMask", value=1.0), [scene(graph, scene=number) for number in (0, 1)]
    for clip in clips:
        graph.add("VigorKeepBest", clip=clip, mask=mask, shot=shot)
    added = graph.add(
        "VigorAddCandidate", store=graph.out("VigorOpenStore", name=shot), clip=clips[0], prompt="a", mask=mask
    )
    rank = graph.add("VigorRankClips", clips=graph.list_of(*clips), mask=mask)
    sets = {
        f"sets.set{i}": graph.out("VigorClipSet", clips=clips[0], **extra)
        for i, extra in enumerate([{}, {"mask": mask}])
    }
    report = graph.add("VigorEvaluate", name=shot, epi=False, matching=False, **sets)
    outputs, board = server.run(graph), server.call(f"/vigor/takes?shot={shot}")
    assert [take["status"] for take in board["takes"]] == ["unscorable"] * 2
    assert "cannot choose" in board["doubt"]
    assert outputs[rank]["vigor_doubt"] == [board["doubt"]]
    assert "wholly masked" in outputs[added]["vigor_text"][0]
    assert str(outputs[report]).count("wholly masked") == 1


def test_the_subject_finder_and_a_wanted_move_reach_the_score(server, subject_weights):
    for folder, weights in zip(("detr", "sam2_transformers"), subject_weights, strict=True):
        (server.base / "models" / folder).mkdir(exist_ok=True)
        (server.base / "models" / folder / "real.safetensors").symlink_to(weights)
    graph = server.graph()
    finder = graph.out("VigorLoadSubjectFinder", detector="real.safetensors", segmenter="real.safetensors")
    model = graph.out("VigorRewardModel", subject_finder=finder, want="orbit_right")
    ((score,),) = server.see(
        graph, graph.out("VigorScoreClip", clip=scene(graph, frames=4, speed=0.3), reward_model=model)
    )
    assert score["model"].endswith("without subjects by DETR and SAM 2.1; wants orbit_right")
    assert (score["verdict"], score["reward"] > 0.5) == ("consistent", True)


def test_a_folder_scores_as_in_the_library_and_is_read_again_when_it_changes(server, render):
    folder = server.input / "my takes" / "厨房"
    folder.mkdir(parents=True)
    write_video(folder / "1.MP4", render(fault="warp", size=0.2)[:12])
    graph = server.graph()
    rank = graph.add("VigorRankClips", clips=graph.out("VigorLoadClips", folder=' "my takes\\厨房" '))
    graph.add("SaveVideo", video=(rank, 0), filename_prefix="winner/a", codec="auto")
    assert server.see(graph, (rank, 3)) == [[PointwiseReward().score(Clip.open(folder / "1.MP4")).reward]]
    first, *rest = map(Image.fromarray, render("pan")[:12])
    first.save(folder / "2.webp", save_all=True, append_images=rest, duration=50, quality=90, method=0)
    (best,), order = server.see(graph, (rank, 0), (rank, 1))
    assert (order, best["fps"], best["shape"]) == ([1, 0], 20, [12, 294, 518, 3])


@pytest.mark.parametrize("stored", [False, True])
def test_trimming_keeps_the_longest_sound_stretch_with_its_own_audio(server, stored):
    graph = server.graph()
    images = graph.out(
        "ImageFromBatch", image=scene(graph, 1, frames=40, fault="cut", fault_size=1), batch_index=12, length=28
    )
    video = graph.out("WithClock", images=images, fps=8)
    if stored:
        graph.add("SaveVideo", video=video, filename_prefix="clock/a", codec="auto")
        server.run(graph)
        video = graph.out("VigorLoadClips", place="output", folder="clock")
    trim = graph.add("VigorTrimToSoundStretch", clip=video, score=graph.out("VigorScoreClip", clip=video))
    (whole,), (kept,), start, count = server.see(graph, video, (trim, 0), (trim, 1), (trim, 2))
    assert (start, count, kept["fps"]) == ([8], [20], 8)
    assert kept["means"] == whole["means"][8:]
    assert kept["audio"] == pytest.approx({"seconds": 20 / 8, "start": (8 / 8 + 0.015) / 10}, abs=0.004)


def test_mistakes_get_clear_messages(server, tmp_path, render):
    write_video(tmp_path / "outside.mp4", render()[:2])
    (server.input / "linked").mkdir()
    (server.input / "linked" / "a.mp4").symlink_to(tmp_path / "outside.mp4")
    (server.base / "models" / "vggt" / "wrong.safetensors").symlink_to(server.base / "models/vae/wan.safetensors")
    mistakes = [
        ("outside ComfyUI's input", lambda g: g.out("VigorLoadClips", folder="../output")),
        ("outside ComfyUI's input", lambda g: g.out("VigorLoadClips", folder=str(tmp_path))),
        ("a link that leads outside", lambda g: g.out("VigorLoadClips", folder="linked")),
        ("There is no 'absent'", lambda g: g.out("VigorLoadClips", folder="absent")),
        ("one frame", lambda g: g.out("VigorScoreClip", clip=g.out("EmptyImage"))),
        ("NaN", lambda g: g.out("VigorScoreClip", clip=g.out("WithNan", images=scene(g, 1)))),
        ("NaN", lambda g: g.out("VigorKeepBest", clip=g.out("WithNan", images=scene(g, 1)))),
        (
            "The score is of a video with 8 frames",
            lambda g: g.out(
                "VigorTrimToSoundStretch", clip=scene(g), score=g.out("VigorScoreClip", clip=scene(g, frames=8))
            ),
        ),
        ("2 seeds", lambda g: g.out("VigorRankClips", clips=scene(g), seeds=g.out("VigorSeedList", count=2))),
        ("outside ComfyUI's output", lambda g: g.out("VigorExportClips", clips=scene(g), filename_prefix="../set")),
        ("not a whole VGGT", lambda g: g.out("VigorLoadVggt", model_name="wrong.safetensors")),
        ("does not fit", lambda g: g.out("VigorPickByRank", items=scene(g), order=g.out("VigorSeedList"))),
        (
            "has stages",
            lambda g: g.out("VigorEstimateGeometry", clip=scene(g), reward_model=g.out("VigorEpipolarReward")),
        ),
    ]
    for message, build in mistakes:
        graph = server.graph()
        with pytest.raises(NodeError, match=message):
            server.see(graph, build(graph))


def test_cancel_stops_a_ranking_and_the_next_run_works(server, render):
    (server.input / "many").mkdir()
    write_video(first := server.input / "many" / "0.mp4", render())
    for index in range(1, 200):
        # An empty box of its own makes each another file, whose score is not known yet.
        first.with_stem(str(index)).write_bytes(first.read_bytes() + b"\0\0\0\x0cfree" + index.to_bytes(4, "big"))
    graph = server.graph()
    rank = graph.add("VigorRankClips", clips=graph.out("VigorLoadClips", folder="many"))
    reviews = server.base / "user" / "__vigor" / "reviews"
    before, prompt = set(reviews.glob("*")), server.queue(graph)
    while set(reviews.glob("[!.]*.json")) <= before and not server.call(f"/history/{prompt}"):
        time.sleep(0.1)
    server.call("/interrupt", {})
    kind, message = server.wait(prompt)["status"]["messages"][-1]
    assert (kind, message["node_id"]) == ("execution_interrupted", rank)
    graph = server.graph()
    assert server.see(graph, graph.out("VigorScoreClip", clip=scene(graph, scene=9)))[0][0]["status"] == "ok"


def test_another_pack_can_supply_the_back_end_and_the_tracker(server):
    graph = server.graph()
    reward = graph.out("VigorRewardModel", geometry_model=graph.out("FlatWall"), tracker=graph.out("DriftingTracker"))
    ((score,),) = server.see(graph, graph.out("VigorScoreClip", clip=scene(graph, frames=2), reward_model=reward))
    assert score["model"].startswith("flat_wall; tracker drifting")
    assert score["error_px"] == pytest.approx(0.5)
