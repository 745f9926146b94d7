"""The list of nodes that ComfyUI loads."""

from typing import Any

from server import PromptServer

from . import (
    candidates,
    clips,
    doctor,
    evaluation,
    exporting,
    loaders,
    pairs,
    prompts,
    reconstruction,
    rewards,
    scoring,
    selecting,
    stages,
    sweep,
    takes,
    training,
)
from .host import web_files
from .host.api import ComfyExtension
from .search import causal, drafts, retake
from .viewer import routes as viewer_routes

NODES = [
    loaders.LoadVggt,
    loaders.LoadTracker,
    loaders.LoadSubjectFinder,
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
    clips.SplitAtCuts,
    selecting.FilterClips,
    selecting.StoreWinners,
    exporting.ExportClips,
    exporting.SaveScores,
    exporting.SaveOverlay,
    stages.EstimateGeometry,
    stages.AttentionHeatmap,
    stages.SamplePoints,
    stages.TrackPoints,
    stages.ReprojectionError,
    stages.SavePointErrors,
    drafts.SearchDrafts,
    retake.RetakeMask,
    retake.ApplyRetake,
    causal.Start,
    causal.Branch,
    causal.Score,
    causal.Keep,
    causal.Rewind,
    causal.Search,
    causal.Finish,
    prompts.LoadPrompts,
    prompts.LoadStartImages,
    prompts.ComposePrompts,
    prompts.SavePrompts,
    prompts.ListPrompts,
    candidates.OpenStore,
    candidates.GenerateCandidates,
    candidates.AddCandidate,
    candidates.RescoreStore,
    pairs.BuildPairs,
    training.TrainSft,
    training.TrainDpo,
    evaluation.MakeClipSet,
    evaluation.StoreSets,
    evaluation.Evaluate,
    evaluation.ShowMatches,
    sweep.SearchSweep,
    reconstruction.Reconstruct,
    reconstruction.ExportColmap,
    reconstruction.TrainSplats,
    doctor.Doctor,
]


class VigorExtension(ComfyExtension):
    async def on_load(self) -> None:
        for module in (prompts, takes, viewer_routes, web_files):
            module.add_routes(PromptServer.instance.routes)

    async def get_node_list(self) -> list[Any]:
        return NODES
