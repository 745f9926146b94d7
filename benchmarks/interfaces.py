"""Does an interface add time? Each feature through the library, the command and the node, on a small and a large input.

The clips are rendered rooms that no test uses. The command's time includes starting Python; the others are warm.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from itertools import count
from pathlib import Path

from common import ROOT, report, timed

import vigor_core as vigor
from support.comfyui import Server
from support.graphs import Setup
from support.stores import add
from vigor_core.doctor.checkup import check_up
from vigor_core.video.clip import clips_at
from vigor_core.video.encode import write_video

CLIPS = {"small": (2, 33, (416, 240)), "large": (4, 161, (1280, 720))}
PROMPTS, STEPS, FRAMES = {"small": 16, "large": 2560}, {"small": 4, "large": 200}, {"small": 13, "large": 81}
NAMES = (f"run {number}" for number in count())  # Nothing may be resumed.


def command(*arguments):
    subprocess.run(
        [sys.executable, "-m", "vigor_core", *map(str, arguments)], cwd=ROOT, check=True, capture_output=True
    )


def node(server, build):
    graph = server.graph()
    build(graph)
    server.run(graph)


def clips_of(server, size):
    if not (folder := server.input / size).exists():
        folder.mkdir()
        number, frames, sides = CLIPS[size]
        for index in range(number):
            shot = vigor.Shot(
                vigor.Scene(9000 + index), fault=vigor.Fault("warp", index / 20), frames=frames, size=sides
            )
            write_video(folder / f"{index}.mp4", map(shot.scene.draw, shot.views))
    return folder


def store_of(server, size):
    store = vigor.CandidateStore(server.output / "vigor" / "stores" / size)
    for index in () if store.exists else range(10 * PROMPTS[size]):
        add(store, f"prompt {index // 10}", index % 10, index % 10 / 10)
    return store


def score(server, size):
    folder = clips_of(server, size)
    shutil.rmtree(server.base / "user" / "__vigor", ignore_errors=True)  # The node would find the warm-up's scores.
    return (
        lambda: vigor.score_clips(vigor.PointwiseReward(), clips_at(folder)),
        lambda: command("score", folder),
        lambda: node(server, lambda g: g.add("VigorRankClips", clips=g.out("VigorLoadClips", folder=size))),
    )


def evaluate(server, size):
    folder = clips_of(server, size)

    def library(output):
        vigor.write_report(vigor.evaluate(vigor.sets_at(folder), folder=output), output)

    def build(graph):
        clips = graph.out("VigorClipSet", clips=graph.out("VigorLoadClips", folder=size))
        graph.add("VigorEvaluate", name=next(NAMES), **{"sets.set0": clips})

    return (
        lambda: library(server.base / next(NAMES)),
        lambda: command("evaluate", folder, "--output", server.base / next(NAMES)),
        lambda: node(server, build),
    )


def reconstruct(server, size):
    clip = clips_of(server, size) / "0.mp4"

    def build(graph):
        found = graph.out("VigorReconstruct", clip=graph.out("VigorLoadClips", folder=f"{size}/0.mp4"))
        graph.add("VigorExportColmap", reconstruction=found)

    return (
        lambda: vigor.write_colmap(vigor.reconstruct(vigor.Clip.open(clip)), server.base / next(NAMES)),
        lambda: command("evaluate", clip, "--metrics=rpt", "--colmap", server.base / next(NAMES)),
        lambda: node(server, build),
    )


def pairs(server, size):
    store = store_of(server, size)
    return (
        lambda: vigor.build_pairs(store),
        lambda: command("pairs", store.folder),
        lambda: node(server, lambda g: g.add("VigorBuildPairs", store=g.out("VigorOpenStore", name=size))),
    )


def train(server, size):
    built, steps = vigor.build_pairs(store_of(server, "small")), STEPS[size]
    model = server.base / "models" / "diffusion_models" / "wan_t2v.safetensors"

    def build(graph):
        wire = graph.out("VigorBuildPairs", store=graph.out("VigorOpenStore", name="small"))
        graph.add("VigorTrainDpo", pairs=wire, model_name=model.name, name=next(NAMES), steps=steps)

    return (
        lambda: vigor.train_lora(
            built, model, server.base / next(NAMES), vigor.TrainingSettings.of("dpo", steps=steps)
        ),
        lambda: command("train", built.path, "--model", model, "--output", server.base / next(NAMES), "--steps", steps),
        lambda: node(server, build),
    )


def search(server, size):
    """Search on Path with four children. The library has no generator of its own, and there is no command."""

    def run():
        setup = Setup(server, length=FRAMES[size])
        setup.finish(setup.step("", setup.start()))

    return None, None, run


def doctor(server, size):
    """Small is the inventory, and large adds the ranking test of the classic back end."""
    ranking = size == "large"
    for weights in (*server.base.glob("models/vggt/*"), *server.base.glob("models/cotracker/*")):
        weights.unlink()
    return (
        lambda: list(check_up({}, ranking)),
        lambda: command("doctor", *([] if ranking else ["--no-ranking"])),
        lambda: node(server, lambda g: g.add("VigorDoctor", ranking=ranking)),
    )


FEATURES = {each.__name__: each for each in (score, evaluate, reconstruct, pairs, train, search, doctor)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=FEATURES, nargs="+", default=FEATURES)
    names, figures = parser.parse_args().only, {}
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch)).start("--cache-none")
        try:
            for name in names:
                for work in filter(None, FEATURES[name](server, "small")[::2]):
                    work()
                for size in CLIPS:
                    figures[f"{name}, {size}"] = [work and timed(work) for work in FEATURES[name](server, size)]
                    print(name, size, figures[f"{name}, {size}"], file=sys.stderr)
        finally:
            server.stop()
    rows = [(name, *(seconds or "" for seconds in times)) for name, times in figures.items()]
    report(("seconds", "library", "command", "node"), rows, figures)
