"""The list of nodes that ComfyUI loads."""

from typing import Any

from server import PromptServer

from . import clips, loaders, rewards, scoring, search, stages, takes
from .host.api import ComfyExtension

NODES = [
    loaders.LoadVggt,
    loaders.LoadTracker,
    loaders.LoadLpips,
    loaders.LoadCausalForcing,
    rewards.RewardModelNode,
    rewards.EpipolarRewardNode,
    rewards.PixelRewardNode,
    rewards.BlendRewards,
    scoring.ScoreClip,
    scoring.RankClips,
    scoring.PickByRank,
    scoring.SeedList,
    takes.KeepBest,
    clips.LoadClips,
    clips.RenderScene,
    clips.TrimToSound,
    stages.EstimateGeometry,
    stages.AttentionHeatmap,
    stages.SamplePoints,
    stages.TrackPoints,
    stages.ReprojectionError,
    stages.SavePointErrors,
    search.Start,
    search.Branch,
    search.Score,
    search.Keep,
    search.Rewind,
    search.Search,
    search.Finish,
]


class VigorExtension(ComfyExtension):
    async def on_load(self) -> None:
        takes.add_routes(PromptServer.instance.routes)

    async def get_node_list(self) -> list[Any]:
        return NODES
