"""Each family of Wan, from start images through a store to a LoRA, beside a real ComfyUI."""

import numpy as np
import pytest
import torch
from PIL import Image

from support.comfyui import NodeError
from support.graphs import generation
from support.stores import add
from vigor_core import CandidateStore, Clip, Pairs, TrainingSettings, VigorError, train_lora
from vigor_core.command import main
from vigor_core.evaluation.sets import sets_of_store
from vigor_core.training.lora import Lora
from vigor_core.training.model_files import trainable_wan
from vigor_core.training.samples import Samples, _check_expert, training_draws
from vigor_core.training.wan import flow, load_wan
from vigor_core.util.tensor_files import read_tensors

CPU = torch.device("cpu")
SIZE = {"width": 96, "height": 64, "length": 9}
PROMPT = "a slow orbit"


@pytest.fixture(scope="module", autouse=True)
def _start_image(server):
    (server.input / "starts").mkdir()
    noise = np.random.default_rng(0).integers(0, 256, (64, 96, 3), np.uint8)
    Image.fromarray(noise).save(server.input / "starts" / "room.png")


def inputs_for(graph, model, from_image, store=None):
    starts = graph.out("VigorLoadStartImages", folder="starts", prompt=PROMPT)
    prompts = starts if from_image else graph.out("VigorComposePrompts", count=1)
    inputs = generation(graph, store or f"{model} {from_image}", model, prompts)
    inputs["latent"] = graph.out("EmptyHunyuanLatentVideo", **SIZE)
    if model == "wan_5b":
        inputs["vae"] = graph.out("VAELoader", vae_name="wan_5b.safetensors")
        inputs["latent"] = graph.out("Wan22ImageToVideoLatent", vae=inputs["vae"], **SIZE)
    if model == "wan21_i2v":
        inputs["clip_vision"] = graph.out("TinyClipVision")
    return inputs


def stock_conditioning(graph, inputs, model, text, from_image):
    """The positive conditioning and the latent, as a user's own workflow makes them."""
    positive = graph.out("CLIPTextEncode", clip=inputs["clip"], text=text)
    if not from_image:
        return positive, inputs["latent"]
    start = {"vae": inputs["vae"], "start_image": (graph.add("VigorListPrompts", prompts=inputs["prompts"]), 1), **SIZE}
    if model == "wan_5b":
        return positive, graph.out("Wan22ImageToVideoLatent", **start)
    if "clip_vision" in inputs:
        seen = {"clip_vision": inputs["clip_vision"], "image": start["start_image"], "crop": "none"}
        start["clip_vision_output"] = graph.out("CLIPVisionEncode", **seen)
    node = graph.add("WanImageToVideo", positive=positive, negative=positive, **start)
    return (node, 0), (node, 2)


@pytest.mark.parametrize(
    ("model", "from_image", "expert"),
    [
        ("wan_t2v", False, "auto"),
        ("wan21_i2v", True, "auto"),
        ("wan_5b", False, "auto"),
        ("wan_5b", True, "auto"),
        ("wan_i2v", True, "high"),
        ("wan_t2v_fp8", False, "high"),
        ("wan_i2v_low_fp8", True, "low"),
    ],
)
def test_the_trainer_and_comfyui_agree_before_and_after_training(server, tmp_path, model, from_image, expert):
    graph = server.graph()
    inputs = inputs_for(graph, model, from_image)
    graph.add("VigorBuildPairs", store=graph.out("VigorGenerateCandidates", **inputs), min_gap=0.0, min_winner=0.0)
    server.run(graph)
    pairs = Pairs.load(server.output / "vigor" / "stores" / f"{model} {from_image}")
    file = server.base / "models" / "diffusion_models" / f"{model}.safetensors"
    settings = TrainingSettings.of(
        "dpo", steps=2, batch=1, rank=4, alpha=8.0, learning_rate=0.02, warmup_steps=0, expert=expert
    )
    lora = train_lora(pairs, file, server.base / "models" / "loras" / f"{model} {from_image}", settings, device=CPU)

    winner, source = pairs.entries(pairs.training[0])[0], trainable_wan(file, expert)
    positive, start = stock_conditioning(graph, inputs, model, pairs.store.prompt(winner.prompt_id).text, from_image)
    tuned = graph.out("LoraLoaderModelOnly", model=inputs["model"], lora_name=f"{lora.parent.name}/{lora.name}")
    for name, wire in (("base", inputs["model"]), ("tuned", tuned)):
        graph.add(
            "Flow", model=wire, positive=positive, start=start, latent=str(winner.latent_file), to=str(tmp_path / name)
        )
    server.run(graph)
    theirs = {name: read_tensors(tmp_path / name)[0] for name in ("base", "tuned")}

    (batch,) = Samples(pairs, source.family).batches(training_draws(pairs, settings, 0), 5.0, CPU)
    given = batch.condition.given
    assert (given is None) if not from_image else given.tolist() == [[True, False, False]]
    if model == "wan_5b" and from_image:
        torch.testing.assert_close(batch.winner[:, :, 0], batch.loser[:, :, 0], atol=1e-4, rtol=0)
    network, first = load_wan(source), int(model == "wan_5b" and from_image)  # The sampler overwrites that frame.
    change = (theirs["tuned"]["flow"] - theirs["base"]["flow"]).norm()
    for name in ("base", "tuned"):
        ours = flow(network, batch.winner, batch.condition.frame_times(torch.tensor([0.7312])), batch.condition)
        # ComfyUI rounds a patched fp8 weight to fp8 again.
        most = 0.25 * change if source.fp8_share and name == "tuned" else 2e-4 * ours.norm()
        assert (ours - theirs[name]["flow"])[:, :, first:].norm() < most
        if name == "base":
            Lora(network, 1, 1, 0, start_from=lora)
    assert theirs["tuned"]["patched"] == 2 * 2 * 4
    assert change > 0.01 * ours.norm()


def test_a_store_remembers_what_the_lora_on_its_second_expert_was_trained_on(server):
    graph, stores = server.graph(), server.output / "vigor" / "stores"
    inputs = generation(graph, "two experts")
    graph.add("VigorBuildPairs", store=graph.out("VigorGenerateCandidates", **inputs), min_gap=0.0, min_winner=0.0)
    server.run(graph)
    pairs, models = Pairs.load(stores / "two experts"), server.base / "models"
    settings = TrainingSettings.of("sft", steps=1, batch=1, rank=1, expert="low")
    train_lora(pairs, models / "diffusion_models/wan_t2v_low.safetensors", models / "loras/low", settings, device=CPU)
    graph = server.graph()
    low = graph.out("UNETLoader", unet_name="wan_t2v_low.safetensors")
    low = graph.out("LoraLoaderModelOnly", model=low, lora_name="low/low_1.safetensors")
    graph.add("VigorGenerateCandidates", **generation(graph, "second expert", seeds=1, low_noise_model=low))
    server.run(graph)
    (found,) = sets_of_store(CandidateStore(stores / "second expert"))
    assert (found.made_by[2], found.trained_on) == ("low/low_1.safetensors", {pairs.training[0].prompt})
    assert found.chosen_by == pairs.store.rankings()[pairs.score].model
    (entry, *_) = CandidateStore(stores / "second expert")
    with pytest.raises(VigorError, match="Set expert to low"):
        _check_expert(entry.origin, trainable_wan(models / "diffusion_models/wan_t2v_low.safetensors", "high"))


def test_what_an_image_model_lacks_is_asked_for_before_any_video(server):
    for model, from_image, message in (
        ("wan21_i2v", True, "Connect Load CLIP Vision"),
        ("wan_i2v", False, "has no start image"),
    ):
        graph = server.graph()
        inputs = inputs_for(graph, model, from_image, "lacking")
        inputs.pop("clip_vision", None)
        graph.add("VigorGenerateCandidates", **inputs)
        with pytest.raises(NodeError, match=message):
            server.run(graph)
    graph = server.graph()
    pairs = graph.out("VigorBuildPairs", store=graph.out("VigorOpenStore", name="lacking"))
    graph.add("VigorTrainDpo", pairs=pairs, model_name="wan_i2v.safetensors")
    with pytest.raises(AssertionError, match="Set expert to high"):  # When it is queued.
        server.queue(graph)


@pytest.mark.parametrize("model", ["wan_i2v", "wan_5b"])
def test_an_added_video_must_name_its_start_image(server, model):
    graph = server.graph()
    inputs = inputs_for(graph, model, True, "unnamed")
    positive, latent = stock_conditioning(graph, inputs, model, PROMPT, True)
    video = {"clip": graph.out("VAEDecode", samples=latent, vae=inputs["vae"]), "positive": positive, "latent": latent}
    graph.add("VigorAddCandidate", store=inputs["store"], model=inputs["model"], prompt=PROMPT, **video)
    with pytest.raises(NodeError, match="Connect start_image"):
        server.run(graph)


def test_the_node_and_the_command_decode_only_the_latents_that_they_need_and_alike(server, tmp_path, capsys):
    stores = [CandidateStore(folder) for folder in (server.output / "vigor" / "stores" / "latents", tmp_path)]
    for store in stores:
        for seed, reward in enumerate((0.2, 0.3, 0.9)):
            add(store, "a room", seed, reward, shape=(1, 16, 3, 8, 8))
    graph = server.graph()
    options = {"best_of": 3, "vae": graph.out("VAELoader", vae_name="wan.safetensors")}
    graph.add(
        "PreviewAny", source=graph.out("VigorStoreSets", store=graph.out("VigorOpenStore", name="latents"), **options)
    )
    server.run(graph)
    command = ["evaluate", str(tmp_path), "--best-of=3", "--metrics=epi"]
    assert main(command) == 2
    assert "only the latent of 2 videos" in capsys.readouterr().err
    assert main([*command, f"--vae={server.base / 'models' / 'vae' / 'wan.safetensors'}"]) == 0
    assert "best of 3 by made up" in capsys.readouterr().out
    assert [[entry.video.exists() for entry in store] for store in stores] == [[True, False, True]] * 2
    node, ours = (np.stack([frame.rgb for frame in Clip.open(next(iter(store)).video).frames()]) for store in stores)
    assert len(node) == 9
    assert np.abs(node.astype(int) - ours).mean() < 0.2 * node.std()


def test_causvid_loads_as_plain_wan_and_is_not_taken_for_frame_wise(server):
    def sampled(loader, **options):
        graph = server.graph()
        inputs = generation(graph, "unused")
        prompts = dict.fromkeys(("positive", "negative"), inputs["negative"])
        latent = graph.out(
            "KSampler", model=graph.out(loader, **options), **prompts, latent_image=inputs["latent"], steps=2
        )
        return server.see(graph, latent)[0][0]["values"]

    loaded = sampled("VigorLoadCausalForcing", model_name="causvid.pt", kind="bidirectional")
    assert loaded == sampled("UNETLoader", unet_name="wan_t2v.safetensors")
    with pytest.raises(NodeError, match="Set kind to bidirectional"):
        sampled("VigorLoadCausalForcing", model_name="causvid.pt")
