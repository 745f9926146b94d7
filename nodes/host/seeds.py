"""The seeds of a video that ComfyUI saved, from its tags."""

import json
from collections.abc import Mapping
from typing import Any

from ...vigor_core.search.report import read_seed_path
from ...vigor_core.util.errors import VigorError
from ...vigor_core.video.containers import VideoFile
from .video_types import SEED_PATH_TAG, SearchedVideo
from .videos import as_clip

_NAMES = ("seed", "noise_seed")


def seed_path_to_replay(text: str, video: Any) -> str:
    """From a search's `seed_path` and `replay` inputs."""
    if video is None:
        return text
    if text.strip():
        raise VigorError("There is both a seed_path and a video to replay. Clear one, or disconnect the other.")
    if isinstance(video, SearchedVideo):
        return video.seed_path
    with (clip := as_clip(video)).reading():
        tags = source.header.tags if isinstance(source := clip.opened(), VideoFile) else {}
    if not (found := tags.get(SEED_PATH_TAG, "").strip('"')):
        raise VigorError(
            f"'{clip.name}' holds no seed path. Only a file saved straight from a search's video output does, and "
            "editors remove it. Copy the seed path from the search's report into seed_path instead."
        )
    return found


def seed_in(tags: Mapping[str, str]) -> int | None:
    """None unless they leave no doubt: a search chose one seed, or all that the prompt seeds have the same one."""
    try:
        if SEED_PATH_TAG in tags:
            (seed,) = set(read_seed_path(tags[SEED_PATH_TAG]))
            return seed
        prompt = json.loads(tags.get("prompt", ""))
        if any(node["class_type"].startswith("VigorSearch") for node in prompt.values()):
            return None
        # The second sampler of Wan 2.2 adds no noise, so its seed plays no part.
        seeded = (node["inputs"] for node in prompt.values() if node["inputs"].get("add_noise") != "disable")
        seeds = {_typed_value(prompt, inputs[name]) for inputs in seeded for name in _NAMES if name in inputs}
    except (VigorError, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        return None
    return seeds.pop() if len(seeds) == 1 else None


def _typed_value(prompt: dict[str, Any], value: Any) -> int | None:
    if isinstance(value, list) and prompt[value[0]]["class_type"] == "PrimitiveInt":
        value = prompt[value[0]]["inputs"]["value"]
    return value if isinstance(value, int) else None
