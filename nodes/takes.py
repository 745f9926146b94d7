"""Keep Best, and the routes that its panel calls."""

import asyncio
from typing import Any

import torch
from aiohttp import web

from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.reward.score import doubt
from ..vigor_core.store.takes import Leaderboard, Take, Takes
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.files import file_name_for
from .host.api import io
from .host.folders import folder_of, view_of
from .host.progress import progress_bar
from .host.videos import as_video, save_mp4, video_at
from .inputs import clip_input, fps_input, mask_input, reward_input
from .panels import headline
from .scoring import CATEGORY


def _takes(shot: str) -> Takes:
    return Takes(folder_of("output") / "vigor" / "shots" / file_name_for(shot.strip()))


def _panel(shot: str, board: Leaderboard) -> dict[str, Any]:
    def row(take: Take) -> dict[str, Any]:
        return {
            "id": take.id,
            "seed": None if take.seed is None else str(take.seed),  # A browser would round a 64-bit number.
            "video": view_of("output", take.video),
            **(headline(board.scores[take.id]) if take.id in board.scores else {}),
        }

    warning = doubt(list(board.scores.values()))
    if board.ranking and board.ranking.has_older_rules:
        warning = "These scores are from an earlier release. They will change when the shot is next ranked."
    return {
        "shot": shot,
        "model": board.ranking and board.ranking.model,
        "choice": board.choice,
        "takes": list(map(row, board.takes)),
        "doubt": warning,
    }


class KeepBest(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorKeepBest",
            display_name="Keep Best",
            category=CATEGORY,
            description="Saves and scores one take on each run, and outputs the shot's best so far. Takes rank by how "
            "well the set (the walls, floor and landscape that should stand still) holds its shape.",
            search_aliases=["best of n", "leaderboard", "takes"],
            inputs=[
                clip_input(
                    "This run's take: a video, or its frames as an IMAGE batch. Leave it unconnected to only "
                    "fetch the shot's best take.",
                    optional=True,
                ),
                io.Int.Input(
                    "seed",
                    optional=True,
                    force_input=True,
                    tooltip="The seed that made this take. It is shown beside the take, so that you can use it again.",
                ),
                reward_input(),
                io.String.Input(
                    "shot",
                    default="shot 1",
                    tooltip="The shot's name. Takes with the same name are ranked together, so change it when you "
                    "change the prompt or the start image.",
                ),
                fps_input("The frame rate to save an IMAGE batch at. A video keeps its own."),
                mask_input(),
            ],
            outputs=[
                io.Video.Output("best", tooltip="The take that you picked, or else the one with the highest reward."),
                io.Int.Output("best_seed", tooltip="The best take's seed, or -1 if no seed was connected."),
                io.Float.Output(
                    "best_reward",
                    tooltip="The best take's reward, from 0 to 1. A good take typically gets 0.3 to 0.8. Compare it "
                    "only with takes of the same shot.",
                ),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.extra_pnginfo],
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> float:
        """Always run: a pick in the panel, or another run's take, changes the answer."""
        return float("nan")

    @classmethod
    def execute(
        cls,
        shot: str,
        fps: float,
        clip: Any = None,
        seed: int | None = None,
        reward_model: Any = None,
        mask: torch.Tensor | None = None,
    ) -> Any:
        takes, model = _takes(shot), as_reward_model(reward_model)
        if clip is not None:
            video = as_video(clip, fps) if isinstance(clip, torch.Tensor) else clip
            score = takes.add(lambda path: save_mp4(video, path, cls.hidden), seed, mask).score(model, progress_bar())
            if score.status == "unreadable":
                raise VigorError(f"{score.message} The take itself is kept.")
        # A node that only fetches the best take must not rank the shot anew with the classic model.
        board = takes.leaderboard() if clip is None and reward_model is None else None
        if board is None or not board.is_settled_without(model):
            board = takes.rank_by(model, progress_bar())
        if (best := board.best) is None or best.id not in board.scores:
            raise VigorError(f"The shot '{shot}' has no takes yet. Connect a video, or check the name.")
        outputs = video_at(best.video), -1 if best.seed is None else best.seed, board.scores[best.id].reward
        return io.NodeOutput(*outputs, ui={"vigor_takes": [_panel(shot, board)]})


async def _show_takes(request: web.Request) -> web.Response:
    """GET gives a shot's leaderboard. POST first picks a take, or with null goes back to the ranking."""
    shot = request.query.get("shot", "")
    try:
        if request.method == "POST":
            await asyncio.to_thread(_takes(shot).choose, (await request.json())["take"])
        return web.json_response(_panel(shot, await asyncio.to_thread(_takes(shot).leaderboard)))
    except (VigorError, OSError, ValueError, KeyError, TypeError) as error:
        return web.json_response({"error": str(error)}, status=400)


def add_routes(routes: web.RouteTableDef) -> None:
    routes.get("/vigor/takes")(_show_takes)
    routes.post("/vigor/takes")(_show_takes)
