"""The trainer's part of `speed.py`: one optimiser step beside that of a plain diffusers and peft loop."""

from statistics import median

import torch
from common import timed
from diffusers import WanTransformer3DModel
from diffusers.utils import logging
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file

from support.stores import add
from vigor_core import CandidateStore, PairRules, TrainingSettings, build_pairs
from vigor_core.models.networks import best_device, half_precision
from vigor_core.training.families import TEXT_TO_VIDEO
from vigor_core.training.memory import FreeMemory, StepSize, plan_memory
from vigor_core.training.model_files import WanFiles
from vigor_core.training.samples import Samples, check_pairs, tokens_together
from vigor_core.training.trainer import Trainer

# The width, the layers, the latent's shape, and the pairs in a step. Only small clips go through the model together.
SIZES = {"small": (128, 2, (3, 8, 8), 8), "large": (256, 3, (6, 52, 56), 2)}
FULL_SIZE = {"full": (1536, 30, (21, 60, 104), 1)}


def random_pairs(folder, shape):
    store = CandidateStore(folder)
    for number in range(4):
        for seed, reward in enumerate((0.9, 0.2)):
            add(store, str(number), seed, reward, shape=(1, 16, *shape), tokens=512)
    return build_pairs(store, rules=PairRules(held_out=0))


def plain_loop(model, pairs, settings, device):
    """The authors' settings: one pair at a time, checkpointing, and the reference by switching the adapter off."""
    model.enable_gradient_checkpointing()
    targets = ["to_q", "to_k", "to_v", "to_out.0"]
    model = get_peft_model(model, LoraConfig(r=settings.rank, lora_alpha=settings.alpha, target_modules=targets))
    weights = [weight for weight in model.to(device).parameters() if weight.requires_grad]
    optimiser, dtype = torch.optim.Adam(weights, settings.learning_rate), half_precision(device)

    def error(clean, noise, time, context):
        with torch.autocast(device.type, dtype, enabled=dtype != torch.float32):
            flow = model(torch.lerp(clean, noise, time).to(dtype), time * 1000, context.to(dtype)).sample
        return (flow.float() - (noise - clean)).square().mean()

    def step():
        for index in range(settings.batch):
            entries = pairs.entries(pairs.training[index % len(pairs.training)])
            cleans = [load_file(entry.latent_file)["latent"].to(device) for entry in entries]
            context = load_file(entries[0].conditioning_file)["context"].to(device)
            shared = torch.randn_like(cleans[0]), torch.rand(1, device=device), context
            loss = error(cleans[0], *shared)
            if settings.method == "dpo":
                with torch.no_grad(), model.disable_adapter():
                    reference = error(cleans[0], *shared) - error(cleans[1], *shared)
                loss = -torch.nn.functional.logsigmoid(
                    settings.beta / 2 * (reference - loss + error(cleans[1], *shared))
                )
            (loss / settings.batch).backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimiser.step()
        optimiser.zero_grad()
        loss.item()

    return step


def our_loop(model, pairs, settings, device):
    source = WanFiles("random", (), model.config, None, TEXT_TO_VIDEO)
    step = StepSize(source, settings, model.dtype, tokens_together(check_pairs(pairs, source), settings.batch))
    plan = plan_memory(step, FreeMemory(23e9, float("inf")))  # As on a 24 GB card.
    trainer = Trainer(model.to(device), Samples(pairs), settings, plan=plan)
    return lambda: trainer.update(trainer.accumulate())


def measure(folder, sizes=None, methods=("sft", "dpo"), steps_timed=5):
    """The two take turns, and the first step of each is left out. CUDA adds Wan 1.3B at 832x480 and 81 frames."""
    device, figures = best_device(), {}
    logging.set_verbosity_error()
    for size, (width, layers, shape, batch) in (sizes or SIZES | (FULL_SIZE if device.type == "cuda" else {})).items():
        pairs = random_pairs(folder / size, shape)
        config = {"num_attention_heads": width // 128, "num_layers": layers, "ffn_dim": width * 35 // 6, "text_dim": 32}
        for method in methods:
            settings = TrainingSettings.of(method, batch=batch)
            with device:
                models = [
                    WanTransformer3DModel(**config).to(half_precision(device)).requires_grad_(False) for _ in "ab"
                ]
            steps = [plain_loop(models[0], pairs, settings, device), our_loop(models[1], pairs, settings, device)]
            plain, ours = map(
                median, zip(*[[timed(step) for step in steps] for _ in range(steps_timed + 1)][1:], strict=True)
            )
            name = f"{method}_{size}"
            figures |= {f"{name}_plain_s": plain, f"{name}_s": ours, f"{name}_speedup": plain / ours}
    return figures
