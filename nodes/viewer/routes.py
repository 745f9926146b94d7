"""The routes from which the viewer gets a review's details and videos, and the search tree its pictures."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from aiohttp import web

from ...vigor_core.reward.curve import fault_curve
from ...vigor_core.util.errors import VigorError
from ...vigor_core.video.containers import VideoFile
from ..host.cache import picture_file
from ..host.seeds import seed_in
from .reviews import open_review

_CURVE_POINTS = 400
_ID = "{id:[0-9a-f]+}"
_encoders = ThreadPoolExecutor(2, "vigor viewer")  # One for each side of a comparison.


class _Abandoned(Exception):
    """The viewer has gone on to another clip."""


def _details(review_id: str) -> dict[str, Any]:
    review = open_review(review_id)
    score, source, curve = review.score, review.clip.opened(), fault_curve(review.score)
    seed = seed_in(source.header.tags) if isinstance(source, VideoFile) else None
    step = len(curve) // _CURVE_POINTS + 1
    return {
        **{key: getattr(score, key) for key in ("frames", "model", "error_px", "subject_motion")},
        "fps": source.frame_rate(),
        "seed": None if seed is None else str(seed),
        "breaks": [{**asdict(found), "words": str(found)} for found in score.breaks],
        "curve": np.maximum.reduceat(curve, range(0, len(curve), step)).round(3).tolist() if len(curve) else [],
        "curve_step": step,
    }


async def _serve_details(request: web.Request) -> web.Response:
    try:
        return web.json_response(await asyncio.to_thread(_details, request.match_info["id"]))
    except (VigorError, OSError) as error:
        return web.json_response({"error": str(error)}, status=410)


async def _serve_video(request: web.Request) -> web.StreamResponse:
    def check_wanted(done: float) -> None:
        if request.transport is None or request.transport.is_closing():
            raise _Abandoned

    def encode() -> Path:
        return open_review(request.match_info["id"]).video(request.match_info["kind"] == "overlay", check_wanted)

    try:
        return web.FileResponse(await asyncio.get_running_loop().run_in_executor(_encoders, encode))
    except (VigorError, OSError, _Abandoned) as error:
        return web.json_response({"error": str(error)}, status=410)


async def _serve_picture(request: web.Request) -> web.FileResponse:
    return web.FileResponse(picture_file(request.match_info["id"]))


def add_routes(routes: web.RouteTableDef) -> None:
    routes.get(f"/vigor/reviews/{_ID}")(_serve_details)
    routes.get(f"/vigor/reviews/{_ID}/{{kind:plain|overlay}}.mp4")(_serve_video)
    routes.get(f"/vigor/pictures/{_ID}")(_serve_picture)
