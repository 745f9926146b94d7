"""The seed of a video that ComfyUI saved, from the prompt in its tags."""

import json
from typing import Any

_NAMES = ("seed", "noise_seed")


def seed_in(prompt_text: str) -> int | None:
    """None unless the prompt leaves no doubt: all that it seeds have the same seed, typed in or from a primitive."""
    try:
        prompt = json.loads(prompt_text)
        # The second sampler of Wan 2.2 adds no noise, so its seed plays no part.
        seeded = (node["inputs"] for node in prompt.values() if node["inputs"].get("add_noise") != "disable")
        seeds = {_typed_value(prompt, inputs[name]) for inputs in seeded for name in _NAMES if name in inputs}
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return None
    return seeds.pop() if len(seeds) == 1 else None


def _typed_value(prompt: dict[str, Any], value: Any) -> int | None:
    if isinstance(value, list) and prompt[value[0]]["class_type"] == "PrimitiveInt":
        value = prompt[value[0]]["inputs"]["value"]
    return value if isinstance(value, int) else None
