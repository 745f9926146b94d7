"""Keep Best, in a real ComfyUI."""

import av
import pytest

from support.comfyui import NodeError
from support.files import cut_off
from support.graphs import scene
from vigor_core import PointwiseReward
from vigor_core.reward.rules import RULES


def test_a_shot_that_was_ranked_by_older_rules_rescores_itself(server):
    graph = server.graph()
    graph.add("VigorKeepBest", shot="old", clip=scene(graph))
    server.run(graph)
    for record in (server.output / "vigor" / "shots" / "old").glob("*.json"):
        record.write_text(record.read_text().replace(f"; {RULES}", "").replace("consistent", "flawed"))
    graph = server.graph()
    graph.add("VigorKeepBest", shot="old")
    server.run(graph)
    board = server.call("/vigor/takes?shot=old")
    assert (board["model"], board["takes"][0]["label"]) == (PointwiseReward().name, "consistent")


def test_a_file_that_must_be_encoded_again_is_kept_once(server, render):
    with av.open(str(server.input / "take.mkv"), "w") as container:
        stream = container.add_stream("mpeg4", rate=16, width=64, height=48)
        for rgb in render()[:8]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(rgb[:48, :64].copy(), format="rgb24")))
        container.mux(stream.encode())
    graph = server.graph()
    graph.add("VigorKeepBest", shot="file", clip=graph.out("LoadVideo", file="take.mkv"))
    for _ in range(3):
        server.run(graph)
    assert len(server.call("/vigor/takes?shot=file")["takes"]) == 1


def test_keep_best_remembers_takes_and_picks_across_a_restart(server):
    def run(seed=None, **options):
        graph = server.graph()
        take = {} if seed is None else {"seed": graph.out("PrimitiveInt", value=seed)}
        if take:
            take["clip"] = graph.out("WithClock", images=scene(graph, 1, **options), fps=12)
        keep = graph.add("VigorKeepBest", shot="../<b>kitchen", **take)
        (best,), (best_seed,) = server.see(graph, (keep, 0), (keep, 1))
        assert (best["fps"], best["audio"]["seconds"]) == (12, pytest.approx(1, abs=0.15))
        return best_seed

    assert [run(1, fault="warp", fault_size=0.1), run(2), run(3, fault="cut", fault_size=1), run(2)] == [1, 2, 2, 2]
    route = "/vigor/takes?shot=../%3Cb%3Ekitchen"
    server.call(route, {"take": server.call(route)["takes"][1]["take"]})
    server.restart()
    assert [take["seed"] for take in server.call(route)["takes"]] == ["2", "1", "3"]
    assert run() == 1
    graph = server.graph()
    graph.add("VigorKeepBest", shot="../<b>kitchen", reward_model=graph.out("BrightnessReward"))
    server.run(graph)
    assert (run(), server.call(route)["model"]) == (1, "brightness")
    assert len(list((server.output / "vigor" / "shots").glob("*kitchen*/take-*.mp4"))) == 3


def test_a_queue_stops_generating_once_a_take_is_good_enough(server):
    def run(number, stops=True, **options):
        graph = server.graph()
        images = scene(graph, 1, scene=number, frames=20, **options)
        if number == 3:
            images = graph.out("Explodes", images=images)
        seed = graph.out("PrimitiveInt", value=number)
        keep = graph.add("VigorKeepBest", shot="enough", clip=images, seed=seed, stop_when_passed=stops)
        return [value for (value,) in server.see(graph, (keep, 1), (keep, 3), (keep, 4))]

    assert run(1, fault="cut", fault_size=1) == [1, "broken", False]
    assert run(2) == [2, "consistent", True]
    assert run(3) == [2, "consistent", True]
    with pytest.raises(NodeError, match="was generated"):
        run(3, stops=False)
    assert run(4, stops=False, fault="cut", fault_size=1) == [2, "broken", False]


def test_frames_are_kept_with_the_audio_beside_them(server):
    graph = server.graph()
    parts = graph.add("GetVideoComponents", video=graph.out("WithClock", images=scene(graph, 1), fps=8))
    ((best,),) = server.see(graph, graph.out("VigorKeepBest", shot="sound", clip=(parts, 0), audio=(parts, 1), fps=8.0))
    assert (best["fps"], best["audio"]["seconds"]) == (8, pytest.approx(1.5, abs=0.15))


@pytest.mark.parametrize("name", ["cut.mp4", "cut.mkv"])
def test_a_cut_off_file_is_no_take(server, render, name):
    cut_off(server.input / name, render())
    for with_audio in (False, True):
        graph = server.graph()
        audio = {"audio": graph.out("EmptyAudio", duration=1.0)} if with_audio else {}
        graph.add("VigorKeepBest", shot=name, clip=graph.out("LoadVideo", file=name), **audio)
        with pytest.raises(NodeError, match="cut off"):
            server.run(graph)
    assert server.call(f"/vigor/takes?shot={name}")["takes"] == []
