"""From prompts to a LoRA, in a real ComfyUI."""

import time
from urllib.parse import quote

import psutil
import pytest
import torch
from PIL import Image
from safetensors.torch import save_file

from support.comfyui import NodeError
from support.graphs import generation
from vigor_core import CandidateStore
from vigor_core.training.state import read_history
from vigor_core.util.tensor_files import read_tensors

SMALL = {"batch": 2, "rank": 4, "alpha": 8.0, "learning_rate": 0.01, "warmup_steps": 0}


def store_of(server, name):
    return CandidateStore(server.output / "vigor" / "stores" / name)


def pairs_of(graph):
    made = graph.out("VigorGenerateCandidates", **generation(graph, "train"))
    return graph.out("VigorBuildPairs", store=made, min_gap=0.0, min_winner=0.0)


def test_stored_clips_are_the_stock_samplers_and_only_missing_ones_are_made(server):
    def generate(**options):
        graph = server.graph()
        inputs = generation(graph, "resume", **options)
        node = graph.add("VigorGenerateCandidates", **inputs)
        return server.run(graph)[node]["vigor_text"][0], graph, inputs

    assert generate(seeds=1)[0].startswith("Generated 2; 0 were there")
    assert generate(seeds=1, cfg=2.0)[0].startswith("Generated 2; 0 were there")
    text, graph, inputs = generate()
    assert text.startswith("Generated 2; 2 were there")

    store = store_of(server, "resume")
    entry = store.entries(prompt_id := store.prompt_ids()[0])[-1]
    assert (entry.origin.model, entry.origin.family) == ("wan_t2v.safetensors", "Wan21")
    prompt = store.prompt(prompt_id).text
    wires = {"model": inputs["model"], "positive": graph.out("CLIPTextEncode", clip=inputs["clip"], text=prompt)}
    sampling = {"steps": 2, "cfg": 6.0, "sampler_name": "euler", "scheduler": "simple", "seed": entry.seed}
    latent = graph.out("KSampler", **wires, **sampling, negative=inputs["negative"], latent_image=inputs["latent"])
    images, other = graph.out("VAEDecode", samples=latent, vae=inputs["vae"]), graph.out("VigorOpenStore", name="added")
    added = graph.out("VigorAddCandidate", store=other, clip=images, prompt=prompt, latent=latent, **wires)
    graph.add("VigorRescoreStore", store=added, reward_model=inputs["reward_model"])
    for _ in range(2):
        server.run(graph)
    (twin,) = store_of(server, "added")
    assert twin.latent_file.read_bytes() == entry.latent_file.read_bytes()
    assert twin.conditioning == entry.conditioning
    ranking = store.rankings()["brightness"]
    assert twin.score_in(ranking).reward == pytest.approx(entry.score_in(ranking).reward, abs=1e-3)

    entry.video.unlink()
    assert generate()[0].startswith("Generated 1; 3 were there")


def test_a_lora_that_is_trained_again_under_its_name_gets_new_clips(server):
    """Two DPO runs on one SFT differ only in the later rows and columns."""
    folder, key = server.base / "models" / "loras", "diffusion_model.blocks.0.self_attn.q"
    folder.mkdir(exist_ok=True)
    width = len(read_tensors(server.base / "models/diffusion_models/wan_t2v.safetensors")[0][f"{key[16:]}.weight"])

    def generate(last):
        down, up = torch.full((2, width), 0.01), torch.full((width, 2), 0.01)
        down[-1, -1] = last
        save_file({f"{key}.lora_A.weight": down, f"{key}.lora_B.weight": up}, folder / "again.safetensors")
        server.call("/free", {"free_memory": True})  # As after a restart, the file is read again.
        server.see(graph := server.graph(), (graph.add("VigorSeedList", seed=0), 0))
        inputs = generation(graph := server.graph(), "lora", seeds=1)
        inputs["model"] = graph.out("LoraLoaderModelOnly", model=inputs["model"], lora_name="again.safetensors")
        node = graph.add("VigorGenerateCandidates", **inputs)
        return server.run(graph)[node]["vigor_text"][0][:11]

    assert [generate(last) for last in (0.1, 0.2, 0.1)] == ["Generated 2", "Generated 2", "Generated 0"]


def test_an_untrainable_model_is_refused_first_but_can_start_from_images(server):
    model = "wan_causal"
    Image.new("RGB", (50, 40), "red").save(server.input / "start 🎬.png")
    (server.input / "suite.csv").write_text("prompt;image\n<b>a room;start 🎬.png\n", encoding="utf-8")
    graph = server.graph()
    inputs = generation(graph, model, model, graph.out("VigorLoadPrompts", file="suite.csv"), seeds=1, cfg=1.0)
    inputs["sampler"] = graph.out("SamplerARVideo")
    node = graph.add("VigorGenerateCandidates", **inputs)
    with pytest.raises(NodeError, match=f"'{model}.safetensors' cannot be trained: it is a causal model"):
        server.run(graph)
    assert not store_of(server, model).exists

    graph[node]["inputs"]["for_training"] = False
    texts, images = (graph.add("VigorListPrompts", prompts=inputs["prompts"]), 0), (str(len(graph)), 1)
    assert [seen[0] if isinstance(seen[0], str) else seen[0]["shape"] for seen in server.see(graph, texts, images)] == [
        "<b>a room",
        [1, 40, 50, 3],
    ]
    (entry,) = store = store_of(server, model)
    assert store.prompt(entry.prompt_id).image.read_bytes() == (server.input / "start 🎬.png").read_bytes()

    graph = server.graph()
    graph.add("VigorTrainDpo", pairs=pairs_of(graph), model_name=f"{model}.safetensors")
    with pytest.raises(AssertionError, match="cannot be trained"):  # When it is queued.
        server.queue(graph)


def test_prompt_files_stay_inside_comfyuis_folders(server):
    (server.base / "secret.png").touch()
    (server.input / "out.csv").write_text("prompt,image\na,../secret.png")
    for file in ("out.csv", "../log.txt"):
        graph = server.graph()
        with pytest.raises(NodeError, match="outside ComfyUI's input folder"):
            server.see(graph, (graph.add("VigorListPrompts", prompts=graph.out("VigorLoadPrompts", file=file)), 0))


def test_a_cancelled_run_resumes_and_its_lora_is_published(server):
    folder, graph = server.output / "vigor" / "training" / "my lora", server.graph()
    options = {"model_name": "wan_t2v.safetensors", "name": "my lora", "save_minutes": 0.0, **SMALL}
    train = graph.add("VigorTrainDpo", pairs=pairs_of(graph), steps=100_000, **options)
    prompt_id = server.queue(graph)
    while not (folder / "checkpoint.safetensors").exists():
        assert not server.call(f"/history/{quote(prompt_id)}"), server.wait(prompt_id)
        time.sleep(0.1)
    server.call("/interrupt", {})
    assert server.wait(prompt_id)["status"]["messages"][-1][0] == "execution_interrupted"
    assert not [child for child in psutil.Process(server.process.pid).children() if "train" in child.cmdline()]

    steps = graph[train]["inputs"]["steps"] = len(read_history(folder / "checkpoint.safetensors", {})) + 2
    (panel,) = server.run(graph)[train]["vigor_training"]
    assert (panel["step"], panel["lora"]) == (steps, f"vigor/my lora_{steps}.safetensors")
    assert (server.base / "models" / "loras" / panel["lora"]).is_file()
