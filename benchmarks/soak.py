"""Do memory and temporary files stay flat? Queue 100 mixed prompts, no two alike, on the test ComfyUI."""

import tempfile
from pathlib import Path

import psutil
from common import report

from support.comfyui import Server
from support.graphs import Setup, generation


def scene(graph, number, **options):
    return graph.out("VigorRenderScene", scene=number, frames=12, **options)


def score(graph, number):
    graph.add("VigorScoreClip", clip=scene(graph, number))


def rank(graph, number):
    graph.add("VigorRankClips", clips=graph.list_of(scene(graph, number), scene(graph, number + 1)))


def vggt(graph, number):
    network = graph.out("VigorLoadVggt", model_name="tiny.safetensors")
    model = graph.out("VigorRewardModel", geometry_model=network, max_points=64)
    graph.add("VigorScoreClip", clip=graph.out("VigorRenderScene", scene=number, frames=3), reward_model=model)


def keep(graph, number):
    graph.add("VigorKeepBest", clip=scene(graph, number))


def candidates(graph, number):
    made = graph.out("VigorGenerateCandidates", **generation(graph, "soak", first_seed=number))
    return graph.out("VigorBuildPairs", store=made, min_gap=0.0, min_winner=0.0)


def train(graph, number):
    options = {"model_name": "wan_t2v.safetensors", "name": str(number), "steps": 2, "batch": 1}
    graph.add("VigorTrainDpo", pairs=candidates(graph, number), **options)


def evaluate(graph, number):
    graph.add("VigorEvaluate", **{"sets.set0": graph.out("VigorClipSet", clips=scene(graph, number))})


def reconstruct(graph, number):
    found = graph.out("VigorReconstruct", clip=scene(graph, number), frames=4)
    graph.add("VigorExportColmap", reconstruction=found)


def search(server, number):
    setup = Setup(server, seed=number)
    setup.finish(setup.step("", setup.start()))


def usage(server, system_temp):
    process = psutil.Process(server.process.pid)
    files = [
        path
        for folder in (server.base / "temp", server.base / "user" / "__vigor", system_temp)
        for path in folder.rglob("*")
        if path.is_file()
    ]
    sizes = process.memory_info().rss, sum(path.stat().st_size for path in files)
    return sizes[0] // 10**6, len(files), sizes[1] / 1e6, process.num_threads(), len(process.open_files())


if __name__ == "__main__":
    kinds, figures = (score, rank, vggt, keep, candidates, search, train, evaluate, reconstruct, search), {}
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as system_temp:
        # By default ComfyUI itself keeps old outputs until RAM runs short, which would hide a leak of ours.
        server = Server(Path(scratch)).start("--cache-classic", TMPDIR=system_temp)
        try:
            for number in range(1, 101):
                kind, graph = kinds[number % len(kinds)], server.graph()
                if kind is search:
                    search(server, number)
                else:
                    kind(graph, number)
                    server.run(graph)
                if number % 20 == 0:
                    figures[number] = usage(server, Path(system_temp))
        finally:
            server.stop()
    header = "prompts", "RAM, MB", "temporary files", "their MB", "threads", "open files"
    report(header, [(number, *found) for number, found in figures.items()], figures)
