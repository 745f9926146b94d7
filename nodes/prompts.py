"""VIGOR/prompts: prompt suites."""

import asyncio
import hashlib
import json
from typing import Any

from aiohttp import web

from ..vigor_core.preference.compose import CONTENTS, SETTINGS, Content, Setting, compose_prompts
from ..vigor_core.preference.prompts import MOST_PROMPTS, SUFFIXES, read_prompts
from ..vigor_core.preference.start_images import read_start_images
from ..vigor_core.store.entries import Prompt
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.files import atomic_write
from .host import api
from .host.api import io
from .host.folders import PLACES, check_configured, folder_of, numbered_output, source_places, sources_at, within
from .host.generation import load_image
from .host.videos import as_png

CATEGORY = "VIGOR/prompts"


def _output() -> list[Any]:
    return [
        api.Prompts.Output(
            "prompts", tooltip="The list of prompts, for Generate Candidates, Search Sweep or List Prompts."
        )
    ]


def _shown(prompts: tuple[Prompt, ...], heading: str = "") -> Any:
    lines = [f"{heading}Prompts: {len(prompts):,}", *(prompt.title for prompt in prompts[:20])]
    return io.NodeOutput(prompts, ui={"vigor_text": ["\n".join(lines)]})


class LoadPrompts(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorLoadPrompts",
            display_name="Load Prompts",
            category=CATEGORY,
            description="Reads a list of prompts from a .txt, .csv, .tsv or .jsonl file.",
            inputs=[
                io.Combo.Input(
                    "place", list(PLACES), tooltip="Whether the file is in ComfyUI's input folder or its output folder."
                ),
                io.String.Input(
                    "file",
                    default="prompts.txt",
                    tooltip="The file's name. A .txt file has one prompt on each line. A .csv file has a prompt "
                    "column, and may have an image column for start images.",
                ),
            ],
            outputs=_output(),
            has_intermediate_output=True,
        )

    @classmethod
    def fingerprint_inputs(cls, place: str | None = None, file: str | None = None) -> Any:
        return float("nan")  # The file, or an image that it names, may have changed.

    @classmethod
    def execute(cls, place: str, file: str) -> Any:
        prompts = read_prompts(within(place, file))
        for image in filter(None, (prompt.image for prompt in prompts)):
            within(place, image)
        return _shown(prompts)


class LoadStartImages(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorLoadStartImages",
            display_name="Load Start Images",
            category=CATEGORY,
            description="Turns a folder of pictures into prompts for an image-to-video model.",
            inputs=[
                io.Combo.Input(
                    "place",
                    source_places(),
                    tooltip="Where the folder is: in ComfyUI's input or output folder, or in one that "
                    "extra_model_paths.yaml names.",
                ),
                io.String.Input(
                    "folder", default="start images", tooltip="The folder of pictures. Its subfolders are read too."
                ),
                io.String.Input(
                    "prompt",
                    default="The camera moves slowly forward and around. Everything else stays in its place.",
                    multiline=True,
                    tooltip="What happens in each video. A picture with a .txt file of the same name beside it uses "
                    "that text instead.",
                ),
            ],
            outputs=_output(),
            has_intermediate_output=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> float:
        return float("nan")  # A picture or a caption may have changed.

    @classmethod
    def execute(cls, place: str, folder: str, prompt: str) -> Any:
        if not folder.strip() or not (found := sources_at(place, folder)):
            raise VigorError(
                f"There is no folder '{folder}' in ComfyUI's {place} folder. Put your pictures in a folder there, and "
                f"type its name without '{place}/'."
            )
        parts = [read_start_images(path, prompt, check_configured) for path in found]
        prompts = tuple(each for own, _ in parts for each in own)
        return _shown(prompts, "".join(f"{note}\n" for _, notes in parts for note in notes))


class ComposePrompts(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        def own(name: str, example: str) -> Any:
            tooltip = f"Your own {name}, one on each line, to replace the built-in ones. For example: {example}"
            return io.String.Input(name, default="", multiline=True, advanced=True, tooltip=tooltip)

        return io.Schema(
            node_id="VigorComposePrompts",
            display_name="Compose Prompts",
            category=CATEGORY,
            description="Writes a list of prompts by combining scenes, shot types and camera moves.",
            inputs=[
                io.Int.Input(
                    "count",
                    default=64,
                    min=1,
                    max=MOST_PROMPTS,
                    tooltip="How many prompts to write. If you raise it later, the earlier prompts stay and new ones "
                    "are added.",
                ),
                io.Int.Input(
                    "suite",
                    display_name="selection",
                    default=0,
                    min=0,
                    max=2**31,
                    tooltip="Works like a seed: each number picks a different selection of prompts.",
                ),
                io.Combo.Input(
                    "setting",
                    list(SETTINGS),
                    tooltip="Whether to use the built-in indoor scenes, the outdoor ones, or both.",
                ),
                io.Combo.Input(
                    "content",
                    list(CONTENTS),
                    tooltip="static uses built-in scenes in which only the camera moves. dynamic uses those with a "
                    "moving subject.",
                ),
                own("scenes", "a library with oak shelves"),
                own("shots", "Wide shot"),
                own("moves", "tracks to the left"),
            ],
            outputs=_output(),
            has_intermediate_output=True,
        )

    @classmethod
    def execute(cls, count: int, suite: int, setting: Setting, content: Content, **own: str) -> Any:
        lists = {name: [line.strip() for line in text.splitlines() if line.strip()] for name, text in own.items()}
        return _shown(compose_prompts(count, suite, setting, content, **lists))


class SavePrompts(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSavePrompts",
            display_name="Save Prompts",
            category=CATEGORY,
            description="Saves a list of texts, such as captions, as a .jsonl file that Load Prompts can read.",
            inputs=[
                io.String.Input(
                    "texts",
                    force_input=True,
                    tooltip="The prompts to save, as a list, such as the captions from Generate Text.",
                ),
                io.Image.Input(
                    "start_images",
                    optional=True,
                    tooltip="For image-to-video: one start image for each text. They are saved with the prompts.",
                ),
                io.String.Input(
                    "filename_prefix",
                    default="vigor/prompts/suite",
                    tooltip="Where to save the file, inside ComfyUI's output folder.",
                ),
            ],
            outputs=_output(),
            is_input_list=True,
            is_output_node=True,
        )

    @classmethod
    def execute(cls, texts: list[str], filename_prefix: list[str], start_images: list[Any] | None = None) -> Any:
        images = [image for batch in start_images or [] for image in batch]
        if images and len(images) != len(texts):
            raise VigorError(f"There are {len(texts)} texts and {len(images)} images. Give one image for each text.")
        path, lines = numbered_output(filename_prefix[0], ".jsonl"), []
        for index, text in enumerate(texts):
            record = {"prompt": text}
            if images and text.strip():
                png = as_png(images[index])
                record["image"] = f"images/{hashlib.sha256(png).hexdigest()[:16]}.png"
                atomic_write(path.parent / record["image"], png)
            lines.append(json.dumps(record, ensure_ascii=False))
        atomic_write(path, "\n".join([*lines, ""]).encode())
        return _shown(read_prompts(path), f"Saved as {path.name}. ")


class ListPrompts(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorListPrompts",
            display_name="List Prompts",
            category=CATEGORY,
            description="Outputs prompts as plain text and start images, to use in a workflow of your own.",
            inputs=[
                api.Prompts.Input(
                    "prompts", tooltip="The list of prompts, from Load Prompts, Compose Prompts or Save Prompts."
                ),
                io.Int.Input(
                    "first",
                    default=0,
                    min=0,
                    max=MOST_PROMPTS,
                    control_after_generate=True,
                    tooltip="Which prompt to start at, counting from 0. Set the control below it to increment, "
                    "and each queued run takes the next prompt.",
                ),
                io.Int.Input(
                    "count",
                    default=1,
                    min=1,
                    max=256,
                    tooltip="How many prompts to output in one run. All their videos are held in memory at once, so "
                    "keep it low.",
                ),
            ],
            outputs=[
                io.String.Output(
                    "texts",
                    is_output_list=True,
                    tooltip="The prompts as text, for CLIP Text Encode and for Add Candidate.",
                ),
                io.Image.Output(
                    "start_images",
                    is_output_list=True,
                    tooltip="Each prompt's start image. It is empty for a prompt that has none.",
                ),
            ],
        )

    @classmethod
    def execute(cls, prompts: tuple[Prompt, ...], first: int, count: int) -> Any:
        if not (chosen := prompts[first : first + count]):
            raise VigorError(f"The list has {len(prompts)} prompts, so first runs from 0 to {len(prompts) - 1}.")
        return io.NodeOutput([prompt.text for prompt in chosen], [p.image and load_image(p.image) for p in chosen])


def _prompt_files() -> list[tuple[str, str]]:
    """Those at the top of the input folder, where they are not captions, and those that Save Prompts wrote."""
    return [
        (place, path.relative_to(folder_of(place)).as_posix())
        for place, pattern in (("input", "[!.]*"), ("output", "vigor/prompts/[!.]*"))
        for path in sorted(folder_of(place).glob(pattern))
        if path.suffix.lower() in SUFFIXES
    ]


def add_routes(routes: web.RouteTableDef) -> None:
    async def list_files(request: web.Request) -> web.Response:
        return web.json_response(await asyncio.to_thread(_prompt_files))

    routes.get("/vigor/prompt-files")(list_files)
