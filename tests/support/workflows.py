"""Run the bundled workflows with tiny models in place of the large ones."""

import json

from PIL import Image

from vigor_core import Fault, Shot
from vigor_core.video.encode import write_video

from .comfyui import ROOT

WORKFLOWS = sorted((ROOT / "workflows").glob("*.json"))
SEARCHES = {"VigorSearchStart", "VigorSearchSweep"}
TRAINING = {"model_name": "wan_t2v.safetensors", "steps": 4, "batch": 2, "rank": 4, "check_every": 2}


def workflow(number):
    return json.loads(
        next(path for path in WORKFLOWS if path.name.startswith(f"{int(number):02} ")).read_text(encoding="utf-8")
    )


def add_user_files(server):
    """What a user would supply: a video, pictures, and folders of clips."""
    for folder in (*(server.output / name for name in ("video", "base", "tuned")), server.input / "references"):
        folder.mkdir(exist_ok=True)
    for name, method, fault in (("warped", "base", Fault("warp", 0.5)), ("sound", "tuned", Fault())):
        frames = Shot(fault=fault, frames=12).render()
        write_video(server.output / "video" / f"{name}.mp4", frames)
        write_video(server.output / method / "room.mp4", frames)
        Image.fromarray(frames[0] // len(name)).save(server.input / "references" / f"{name}.png")
    write_video(server.input / "room.mp4", frames)
    Image.fromarray(frames[0]).save(server.input / "example.png")


def shrink(prompt):
    """Change only model files, sizes, and a reward that random clips would all fail. The wiring stays as shipped."""
    kinds = {node["class_type"] for node in prompt.values()}
    families = {"WanImageToVideo": "wan_i2v", "WanVaceToVideo": "wan_vace", **dict.fromkeys(SEARCHES, "wan_causal")}
    is_5b = any("5B" in node["inputs"].get("unet_name", "") for node in prompt.values())
    model = next((families[kind] for kind in kinds & families.keys()), "wan_5b" if is_5b else "wan_t2v")
    small = {"width": 64, "height": 48, "length": 9}
    changes = {
        "UNETLoader": {"unet_name": f"{model}.safetensors"},
        "LoraLoaderModelOnly": {"lora_name": "wan.safetensors"},
        "VAELoader": {"vae_name": "wan_5b.safetensors" if is_5b else "wan.safetensors"},
        "VigorLoadVggt": {"model_name": "tiny.safetensors"},
        "VigorRewardModel": {"max_points": 256},
        "LoadVideo": {"file": "room.mp4"},
        "KSampler": {"steps": 2},
        "BasicScheduler": {} if kinds & SEARCHES else {"steps": 2},
        "VigorComposePrompts": {"count": 1 if kinds & SEARCHES else 3},
        "VigorGenerateCandidates": {"seeds": 2, "reward_model": ["brightness", 0]},
        "VigorBuildPairs": {"min_gap": 0, "min_winner": 0},
        "VigorTrainSft": TRAINING,
        "VigorTrainDpo": {**TRAINING, "model_name": f"{model}.safetensors"},
        "VigorLoadStartImages": {"folder": "references"},
        "VigorSearchSweep": {"budgets": "1, 2", "reward_model": ["brightness", 0]},
        "VigorSearchDrafts": {"seeds": 3, "reward_model": ["brightness", 0]},
        "Wan22ImageToVideoLatent": {**small, "height": 64},
        "VigorReconstruct": {"frames": 6},
        "EmptyHunyuanLatentVideo": small,
        "WanImageToVideo": small,
        "ARVideoI2V": small,
        "EmptyARVideoLatent": {**small, "length": 13},
    }
    for node in prompt.values():
        tiny = node["inputs"].get("vae_name", "").startswith("lighttaew2_1")
        own = {"vae_name": "tiny.safetensors"} if tiny else changes.get(node["class_type"], {})
        is_trained_here = isinstance(node["inputs"].get("lora_name"), list)
        node["inputs"].update({} if is_trained_here else own)
        if node["class_type"] == "VigorSearchBranch":
            node["inputs"]["blocks"] = 1
        if node["class_type"] == "VigorSearchRewind":
            node["inputs"]["keep_blocks"] = 2
        if node["class_type"] == "CLIPLoader":
            node.update(class_type="TinyClip", inputs={})
    for node in [node for node in prompt.values() if node["class_type"] == "VigorTrainSplats"]:
        prompt["cpu"] = {"class_type": "SplatsOnCpu", "inputs": {"reconstruction": node["inputs"]["reconstruction"]}}
        node["inputs"].update(reconstruction=["cpu", 0], steps=40)
    prompt["brightness"] = {"class_type": "BrightnessReward", "inputs": {}}
