"""From a folder to a dataset, and what the viewer is served, in a real ComfyUI."""

import csv
import json
import shutil
from io import BytesIO
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import av
import numpy as np
import pytest

from support.comfyui import NodeError, Server
from support.files import animate, cover_picture, cut_off, encode, joined, number
from support.graphs import scene
from vigor_core import Clip
from vigor_core.video.encode import write_video


@pytest.fixture(scope="module")
def footage(server, render):
    (folder := server.input / "footage" / "day 1").mkdir(parents=True)
    write_video(folder / "two shots.mp4", [*render()[:12], *render("pan", seed=8)[:14]])
    (folder / "two shots.txt").write_text("Two rooms")
    write_video(folder.parent / "warped.mp4", render(fault="warp", size=0.5))
    cut_off(folder.parent / "cut off.mp4", render())
    (folder.parent / "notes.docx").write_text("no video")
    return folder.parent


def test_one_broken_file_costs_score_video_no_other_result(server, footage):
    graph = server.graph()
    videos = graph.add("VigorLoadClips", folder="footage")
    score = graph.add("VigorScoreClip", clip=(videos, 0), good_enough=0.0)
    assert server.see(graph, (videos, 1), (score, 4), (score, 5)) == [
        ["cut off.mp4", "warped.mp4", "day 1/two shots.mp4"],
        ["unreadable", "broken", "broken"],
        [False, True, False],
    ]
    assert "Left out 'notes.docx'" in server.run(graph)[videos]["vigor_text"][1]


def test_a_folder_is_split_filtered_and_handed_on(server, footage):
    graph = server.graph()
    shots = graph.out("VigorSplitAtCuts", clips=graph.out("VigorLoadClips", folder="footage"))
    chosen = graph.add("VigorFilterClips", clips=shots)
    export = graph.out("VigorExportClips", clips=(chosen, 0))
    table = graph.out("VigorSaveScores", clips=shots, scores=(chosen, 2), markers=True)
    (folder,), (table,), (left_out,) = server.see(graph, export, table, (chosen, 1))
    videos = sorted(Path(folder).glob("*.mp4"))
    assert {path.stem: len(Clip.open(path).frame_times()) for path in videos} == {
        "two shots shot 01": 12,
        "two shots shot 02": 14,
    }
    assert [path.with_suffix(".txt").read_text() for path in videos] == ["Two rooms"] * 2
    with Path(table).open(encoding="utf-8-sig") as file:
        assert [row["verdict"] for row in csv.DictReader(file)] == ["unreadable", "broken", *["consistent"] * 2]
    assert (left_out["shape"][0], Path(table).with_suffix(".otio").exists()) == (28, True)


def test_an_export_is_made_again_only_once_its_folder_is_gone(server):
    graph = server.graph()
    graph.add("VigorExportClips", clips=scene(graph), filename_prefix="again/set")
    for _ in range(2):
        server.run(graph)
    (folder,) = (server.output / "again").iterdir()
    shutil.rmtree(folder)
    server.run(graph)
    assert len(list(folder.glob("*.mp4"))) == 1


def test_nothing_is_exported_when_nothing_is_kept(server, footage):
    graph = server.graph()
    chosen = graph.add("VigorFilterClips", clips=graph.out("VigorLoadClips", folder="footage"))
    graph.add("VigorExportClips", clips=(chosen, 0), filename_prefix="nothing/set")
    assert server.run(graph)[chosen]["vigor_text"][0].startswith("Kept 0 of 3.")
    assert not (server.output / "nothing").exists()


def test_a_stores_winners_are_exported_with_their_prompts(server):
    graph = server.graph()
    store = graph.out("VigorOpenStore", name="winners")
    for fault in ("cut", "none"):
        graph.add("VigorAddCandidate", store=store, clip=scene(graph, fault=fault), prompt="A hall at night")
    server.run(graph)
    graph = server.graph()
    winners = graph.out("VigorStoreWinners", store=graph.out("VigorOpenStore", name="winners"))
    wires = graph.out("VigorExportClips", clips=winners), (graph.add("VigorScoreClip", clip=winners), 4)
    (folder,), verdicts = server.see(graph, *wires)
    assert ([path.read_text() for path in Path(folder).glob("A hall*.txt")], verdicts) == (
        ["A hall at night"],
        ["consistent"],
    )


def test_the_overlay_is_saved_with_the_videos_sound(server):
    graph = server.graph()
    video = graph.out("WithClock", images=scene(graph, 1, fault="warp"), fps=8)
    ((saved,),) = server.see(graph, graph.out("VigorSaveOverlay", clip=video))
    assert (saved["shape"][0], saved["fps"], saved["audio"]["seconds"]) == (12, 8, pytest.approx(1.5, abs=0.1))


WINNERS = {
    "vp8.webm": lambda path, frames: encode(path, frames, "libvpx", b="2M"),
    "prores.mov": lambda path, frames: encode(path, frames, "prores_ks", "yuv422p10le"),
    "odd.gif": lambda path, frames: animate(path, frames[:, :293, :517]),
    "odd.mkv": lambda path, frames: encode(path, frames[:, :293, :517], pixels="yuv444p"),
    "late.mkv": lambda path, frames: encode(path, frames, times=3600 * 160 + 10 * np.arange(len(frames))),
    "cover.mkv": lambda path, frames: encode(path, frames, extra=cover_picture),
    "joined.ts": joined,
    "frames": number,
}


@pytest.mark.parametrize("name", WINNERS)
def test_any_winner_can_be_saved_whole_or_trimmed_and_kept(server, render, name):
    (folder := server.input / f"winner {name}").mkdir()
    WINNERS[name](folder / name, np.concatenate([render(seed=8)[:5], render()[:12]]))
    graph = server.graph()
    best = graph.out("VigorRankClips", clips=graph.out("VigorLoadClips", folder=folder.name))
    trim = graph.add("VigorTrimToSoundStretch", clip=best, score=graph.out("VigorScoreClip", clip=best))
    saves = [
        graph.add("SaveVideo", video=video, filename_prefix="saved/a", codec="auto") for video in (best, (trim, 0))
    ]
    graph.add("VigorKeepBest", shot=name, clip=best)
    outputs = server.run(graph)
    files = [server.output / "saved" / outputs[node]["images"][0]["filename"] for node in saves]
    assert [len(Clip.open(file).frame_times()) for file in files] == [17, 12]
    assert outputs[trim]["vigor_scores"][0]["kept"] == [5, 17]


def test_the_viewer_gets_each_video_with_its_breaks_and_seed_until_the_file_changes(server, render):
    (folder := server.input / "seeded").mkdir()
    prompt = {"1": {"class_type": "KSampler", "inputs": {"seed": 2**63 + 1}}}
    write_video(folder / "a.mp4", [*render()[:12], *render(seed=8)[:8]], tags={"prompt": json.dumps(prompt)})
    graph = server.graph()
    node = graph.add("VigorScoreClip", clip=graph.out("VigorLoadClips", folder="seeded"))
    route = f"/vigor/reviews/{server.run(graph)[node]['vigor_scores'][0]['id']}"
    details = server.call(route)
    assert (details["seed"], np.argmax(details["curve"]), details["breaks"][0]["kind"]) == (str(2**63 + 1), 12, "cut")
    for kind in ("plain", "overlay"):
        with build_opener(ProxyHandler({})).open(f"{server.url}{route}/{kind}.mp4") as response:
            assert len(list(av.open(BytesIO(response.read())).decode(video=0))) == 20
    write_video(folder / "a.mp4", render()[:12])
    with pytest.raises(NodeError, match="changed or deleted after it was scored"):
        server.call(route)


def test_a_folder_from_extra_model_paths_can_be_read_and_its_neighbour_cannot(server, render, tmp_path):
    for folder in ("my footage/day 1", "private"):
        (tmp_path / folder).mkdir(parents=True)
        write_video(tmp_path / folder / "a.mp4", render()[:4])
    (tmp_path / "extra.yaml").write_text(f"mine:\n  base_path: {tmp_path}\n  footage: my footage\n")
    other = Server(tmp_path / "comfy", models_of=server).start("--extra-model-paths-config", tmp_path / "extra.yaml")

    def names(**where):
        graph = other.graph()
        return other.see(graph, (graph.add("VigorLoadClips", **where), 1))[0]

    try:
        assert names(place="footage") == ["day 1/a.mp4"]
        assert names(folder=f'"{tmp_path / "my footage" / "day 1"}"') == ["a.mp4"]
        for outside in ("../private", str(tmp_path / "private")):
            with pytest.raises(NodeError, match="extra_model_paths"):
                names(place="footage", folder=outside)
    finally:
        other.stop()
