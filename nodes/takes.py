"""Keep Best, and the routes that its panel calls."""

import asyncio
from typing import Any

import torch
from aiohttp import web

from ..vigor_core.reward.models import as_reward_model
from ..vigor_core.reward.passing import GOOD_ENOUGH, passes
from ..vigor_core.reward.score import doubt
from ..vigor_core.store.takes import Goal, Leaderboard, Take, Takes
from ..vigor_core.util.errors import VigorError
from ..vigor_core.util.files import file_name_for
from ..vigor_core.video.clip import Clip
from .host.api import io
from .host.folders import folder_of
from .host.progress import progress_bar, tell_every_page
from .host.video_types import video_from_clip
from .host.videos import as_clip, as_video, save_mp4
from .inputs import clip_input, fps_input, good_enough_input, mask_input, reward_input, verdict_outputs
from .panels import seed_text, viewer_row
from .scoring import CATEGORY
from .viewer.reviews import review_from_score

_OF_THIS_TAKE = ("clip", "seed", "mask", "audio")
"""The inputs that are not computed once the shot has a take that is good enough."""


def _takes(shot: str) -> Takes:
    return Takes(folder_of("output") / "vigor" / "shots" / file_name_for(shot.strip()))


def _panel(shot: str, board: Leaderboard) -> dict[str, Any]:
    def row(take: Take) -> dict[str, Any]:
        known = {"take": take.id, "name": take.video.name, "seed": seed_text(take.seed)}
        if board.ranking is None or (score := board.scores.get(take.id)) is None:
            return {**known, "label": "not scored", "words": "It is scored on the next run."}
        marks_file = None if score.status == "unreadable" else take.marks_file(board.ranking)
        review = review_from_score(Clip(take.video, take.video.name), score, marks_file)
        return {**viewer_row(review, good_enough=board.goal.good_enough), **known}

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


def _is_finished(shot: str, model: Any, goal: Goal) -> bool:
    if not goal.stops:
        return False
    scores = _takes(shot).rank_by(as_reward_model(model), progress_bar()).scores.values()
    return any(passes(score, goal.good_enough) for score in scores)


def _with_audio(clip: Any, fps: float, audio: Any) -> Any:
    if isinstance(clip, torch.Tensor):
        return as_video(clip, fps, audio)
    if audio is None:
        return clip
    as_clip(clip).frame_times(progress_bar())  # ComfyUI would take what is left of a cut-off file for all of it.
    parts = clip.get_components()
    return as_video(parts.images, parts.frame_rate, audio, like=clip)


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
                    lazy=True,
                ),
                io.Int.Input(
                    "seed",
                    optional=True,
                    force_input=True,
                    lazy=True,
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
                mask_input(lazy=True),
                io.Audio.Input(
                    "audio",
                    optional=True,
                    lazy=True,
                    tooltip="The sound to save with an IMAGE batch. With a video, it replaces the video's own.",
                ),
                good_enough_input(),
                io.Boolean.Input(
                    "stop_when_passed",
                    default=False,
                    optional=True,
                    tooltip="Once the shot has a take that is good enough, generate no more: the rest of the queue "
                    "then finishes at once. Turn it off to get more takes.",
                ),
            ],
            outputs=[
                io.Video.Output("best", tooltip="The take that you picked, or else the one with the highest reward."),
                io.Int.Output("best_seed", tooltip="The best take's seed, or -1 if no seed was connected."),
                io.Float.Output(
                    "best_reward",
                    tooltip="The best take's reward, from 0 to 1. A good take typically gets 0.3 to 0.8. Compare it "
                    "only with takes of the same shot.",
                ),
                *verdict_outputs("This run's take's (or, if the run made none, the best take's)"),
            ],
            hidden=[io.Hidden.prompt, io.Hidden.extra_pnginfo],
            is_output_node=True,
        )

    @classmethod
    def fingerprint_inputs(cls, **inputs: Any) -> float:
        """Always run: a pick in the panel, or another run's take, changes the answer."""
        return float("nan")

    @classmethod
    def check_lazy_status(
        cls,
        shot: str,
        reward_model: Any = None,
        good_enough: float = GOOD_ENOUGH,
        stop_when_passed: bool = False,
        **inputs: Any,
    ) -> list[str]:
        """An input that is connected but not yet computed is None. One that is not connected is absent."""
        waiting = [name for name in _OF_THIS_TAKE if name in inputs and inputs[name] is None]
        # A video that exists already, since another node has asked for it, is kept in any case.
        is_finished = "clip" in waiting and _is_finished(shot, reward_model, Goal(good_enough, stop_when_passed))
        return [] if is_finished else waiting

    @classmethod
    def execute(
        cls,
        shot: str,
        fps: float,
        reward_model: Any = None,
        good_enough: float = GOOD_ENOUGH,
        stop_when_passed: bool = False,
        **of_this_take: Any,
    ) -> Any:
        takes, model, goal = _takes(shot), as_reward_model(reward_model), Goal(good_enough, stop_when_passed)
        clip, seed, mask, audio = map(of_this_take.get, _OF_THIS_TAKE)
        skipped = "clip" in of_this_take and clip is None
        score = None
        if clip is not None:
            video = _with_audio(clip, fps, audio)
            score = takes.add(lambda path: save_mp4(video, path, cls.hidden), seed, mask).score(model, progress_bar())
            if score.status == "unreadable":
                raise VigorError(f"{score.message} The take itself is kept.")
        # A node that only fetches the best take must not rank the shot anew by its own defaults.
        only_fetches = "clip" not in of_this_take
        if not only_fetches:
            takes.set_goal(goal)
        board = takes.leaderboard() if only_fetches and reward_model is None else None
        if board is None or not board.is_settled_without(model):
            board = takes.rank_by(model, progress_bar())
        if (best := board.best) is None or best.id not in board.scores:
            raise VigorError(f"The shot '{shot}' has no takes yet. Connect a video, or check the name.")
        tell_every_page("vigor.shot", {"shot": shot})
        score = score or board.scores[best.id]
        note = "The shot has a take that is good enough, so this run made none." if skipped else ""
        return io.NodeOutput(
            video_from_clip(Clip(best.video, best.video.name)),
            -1 if best.seed is None else best.seed,
            board.scores[best.id].reward,
            score.label,
            passes(score, good_enough),
            ui={"vigor_shot": [shot], "vigor_text": [note]},
        )


async def _show_takes(request: web.Request) -> web.Response:
    """GET gives a shot's leaderboard. POST first picks a take, or with null goes back to the ranking."""
    shot = request.query.get("shot", "")
    try:
        if request.method == "POST":
            await asyncio.to_thread(_takes(shot).choose, (await request.json())["take"])
            tell_every_page("vigor.shot", {"shot": shot})
        return web.json_response(await asyncio.to_thread(lambda: _panel(shot, _takes(shot).leaderboard())))
    except (VigorError, OSError, ValueError, KeyError, TypeError) as error:
        return web.json_response({"error": str(error)}, status=400)


def add_routes(routes: web.RouteTableDef) -> None:
    routes.get("/vigor/takes")(_show_takes)
    routes.post("/vigor/takes")(_show_takes)
