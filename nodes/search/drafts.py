"""Search Drafts: search the seeds of Wan 2.2, LTX and other models that denoise all frames at once."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import torch

from ...vigor_core.reward.models import as_reward_model
from ...vigor_core.reward.protocol import Inspection
from ...vigor_core.search.beam import Path
from ...vigor_core.search.drafts.calibration import calibrate, calibration_plan
from ...vigor_core.search.drafts.plan import AUTO, DEFAULT_LOOK_AHEAD, DEFAULT_SEEDS, MOST_SEEDS, DraftPlan
from ...vigor_core.search.drafts.report import plan_summary, result_summary
from ...vigor_core.search.drafts.scoring import BestTake, DraftScorer
from ...vigor_core.search.drafts.search import draft_seed_path, search_drafts, start_drafts
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.files import commit, temp_file
from ...vigor_core.util.progress import Progress
from ...vigor_core.video.clip import Clip
from ..host import api
from ..host.api import io
from ..host.draft_generator import DEFAULT_VARIATION, StockGenerator
from ..host.folders import numbered_output, output_name
from ..host.latents import decoded_audio, latent_parts
from ..host.progress import tell_panel, time_left
from ..host.sampling import HALFWAY, Sampling
from ..host.seeds import seed_path_to_replay
from ..host.video_types import SearchedVideo
from ..host.videos import save_mp4
from ..inputs import fps_input, replay_input, reward_input, seed_input, switch_step_input
from ..panels import viewer_row
from ..viewer.reviews import review_from_inspection
from . import CATEGORY
from .inputs import count_input
from .panel import tree_panel, tree_watcher, with_pick
from .shown import ShownDrafts

MODES = SEARCH, PICK, CALIBRATE = "search", "pick by eye", "calibrate"


def _wires() -> list[Any]:
    return [
        io.Guider.Input(
            "guider",
            tooltip="The model with its prompts, from CFGGuider or any other guider. For Wan 2.2 14B, the high-noise "
            "expert's.",
        ),
        io.Sampler.Input("sampler", tooltip="The sampler, from KSamplerSelect."),
        io.Sigmas.Input("sigmas", tooltip="All the steps, from BasicScheduler or ManualSigmas. Do not split them."),
        io.Latent.Input("latent", tooltip="What you would give the sampler: one video, with any start image or sound."),
        io.Vae.Input("vae", tooltip="The model's VAE. It decodes the finished takes."),
        io.Guider.Input(
            "low_noise_guider", optional=True, tooltip="For Wan 2.2 14B: the guider of the low-noise expert."
        ),
        io.Vae.Input(
            "scoring_vae",
            optional=True,
            tooltip="Optional: a tiny decoder, which decodes the drafts much faster. Use lighttaew2_1 for Wan 14B, "
            "lighttaew2_2 for Wan 2.2 5B, and taeltx2_3 for LTX-2.3.",
        ),
        io.Vae.Input("audio_vae", optional=True, tooltip="For LTX-2: the audio VAE, which gives the video its sound."),
        reward_input(),
        replay_input(),
        io.Int.Input(
            "trim_latent",
            optional=True,
            force_input=True,
            tooltip="For VACE with a reference image: connect its trim_latent, so that the reference is not judged as "
            "part of the video.",
        ),
    ]


def _widgets() -> list[Any]:
    return [
        seed_input("The first seed to try. The others are derived from it. Change it for new takes.", changes=False),
        count_input(
            "seeds",
            DEFAULT_SEEDS,
            "How many seeds to try. More give a better choice, but take longer.",
            most=MOST_SEEDS,
        ),
        io.Combo.Input(
            "mode",
            list(MODES),
            tooltip="search: drops the worse drafts and finishes the best. pick by eye: stops at the first checkpoint, "
            "for you to choose. calibrate: finishes every seed, and tells you which settings suit your model.",
        ),
        io.String.Input(
            "checkpoints",
            default=AUTO,
            tooltip="The steps after which drafts are judged, such as 2, 6. Later is safer but saves less. auto uses "
            "10% and 30% of the steps, and none finishes every seed.",
        ),
        io.String.Input(
            "keep",
            default=AUTO,
            tooltip="How many drafts go on from each checkpoint, such as 3, 1. The last number is how many takes are "
            "finished. auto keeps a quarter, and then one.",
        ),
        count_input(
            "look_ahead",
            DEFAULT_LOOK_AHEAD,
            "The most extra steps that sharpen each draft before it is judged. Raise it if drafts are blurry. At most "
            "one is taken for every four steps that are left.",
            least=0,
            most=8,
        ),
        count_input(
            "children",
            1,
            "How many versions of each kept draft go on. 1 is no branching. Each other version gets some fresh noise.",
            most=8,
        ),
        io.Float.Input(
            "variation",
            default=DEFAULT_VARIATION,
            min=0.01,
            max=1.0,
            step=0.01,
            tooltip="With more than one child: how much of a draft's remaining noise is replaced. Higher changes more.",
        ),
        io.Float.Input(
            "good_enough",
            default=0.0,
            min=0.0,
            max=1.0,
            step=0.01,
            tooltip="If several takes are to be finished: stop at the first with this consistency. 0.85 is the verdict "
            "consistent, and 0 finishes them all.",
        ),
        fps_input("The video's frame rate: 16 for Wan 14B, 24 for Wan 2.2 5B, and the conditioning's rate for LTX."),
        io.String.Input(
            "seed_path",
            default="",
            tooltip="Leave it empty to search. Finish this one, in the panel, puts a draft's seed here, and the next "
            "run makes only that take.",
        ),
        switch_step_input(),
    ]


@dataclass(frozen=True)
class _Takes:
    """Shows each draft in the viewer, and holds the best finished take."""

    generator: StockGenerator
    best: BestTake
    fps: float
    audio_vae: Any

    def preview(self, path: Path, clip: Clip, found: Inspection, progress: Progress) -> dict[str, Any]:
        self.best(path, clip, found, progress)
        return viewer_row(review_from_inspection(clip, found, progress), path.seeds[0])

    def video(self, path: Path) -> SearchedVideo:
        audio = self.audio_vae and decoded_audio(self.audio_vae, self.generator.latent(path)["samples"])
        return SearchedVideo(self.best.images, self.fps, draft_seed_path(path.seeds), audio)

    @contextmanager
    def saved_on_failure(self, hidden: Any) -> Iterator[None]:
        """After Cancel or an error no later node runs, so nothing else would save the take."""
        try:
            yield
        except BaseException:
            if self.best.path is not None:
                target = numbered_output("vigor/drafts/unfinished_search", ".mp4")
                with temp_file(target.parent, ".mp4") as temporary:
                    save_mp4(self.video(self.best.path), temporary, hidden)
                    commit(temporary, target)
                tell_panel({"vigor_text": [f"The best finished take is saved as {output_name(target)}."]})
            raise


class SearchDrafts(io.ComfyNode):
    @classmethod
    def define_schema(cls) -> Any:
        return io.Schema(
            node_id="VigorSearchDrafts",
            display_name="Search Drafts",
            category=CATEGORY,
            description="Takes the sampler's place for Wan 2.2, LTX and other video models. It begins many seeds, "
            "judges their early drafts, and finishes only the one whose set holds its shape best.",
            search_aliases=["best of n", "seed search", "wan 2.2", "ltx", "test-time scaling"],
            inputs=[*_wires(), *_widgets()],
            outputs=[
                io.Video.Output(
                    "video", tooltip="The best take. Save Video stores its seed in the file, for a replay."
                ),
                io.Image.Output("images", tooltip="The same take's frames."),
                io.Latent.Output("latent", tooltip="Its latent, as the sampler gives it, with any sound."),
                io.Int.Output("seed", tooltip="Its seed. Unless it branched, the ordinary sampler makes it from this."),
                api.Score.Output("score", tooltip="Its verdict and its breaks, for Retake Mask or Trim."),
                io.String.Output("report", tooltip="What was found and what it cost, as text."),
            ],
            hidden=[io.Hidden.unique_id, io.Hidden.dynprompt, io.Hidden.prompt, io.Hidden.extra_pnginfo],
            has_intermediate_output=True,
        )

    @classmethod
    def execute(
        cls,
        guider: Any,
        sampler: Any,
        sigmas: torch.Tensor,
        latent: Any,
        vae: Any,
        seed: int,
        seeds: int,
        mode: str,
        checkpoints: str,
        keep: str,
        look_ahead: int,
        children: int,
        variation: float,
        good_enough: float,
        fps: float,
        seed_path: str,
        switch_step: int = HALFWAY,
        low_noise_guider: Any = None,
        scoring_vae: Any = None,
        audio_vae: Any = None,
        reward_model: Any = None,
        replay: Any = None,
        trim_latent: int = 0,
    ) -> Any:
        sampling = Sampling.of(guider, sampler, sigmas, latent, low_noise_guider, switch_step)
        plan = DraftPlan.of(sampling.steps, seeds, checkpoints, keep, look_ahead, children, sampling.switch)
        picked, shown = seed_path_to_replay(seed_path, replay), ShownDrafts(cls.hidden, cls.hidden.unique_id)
        earlier = shown.panel_with(draft_seed_path(picked)) if picked and replay is None else None
        mode = SEARCH if picked else mode
        if mode == PICK and not plan.checkpoints:
            raise VigorError("There is no checkpoint, and so no draft to pick from. Set checkpoints to a step.")
        if audio_vae is not None and len(latent_parts(latent["samples"])) < 2:
            raise VigorError("The latent has no sound. Connect it from LTXVConcatAVLatent, or disconnect audio_vae.")
        layout = calibration_plan(plan) if mode == CALIBRATE else replace(plan, look_ahead=0) if picked else plan
        generator = StockGenerator(sampling, layout, vae, scoring_vae, variation, trim_latent)
        takes = _Takes(generator, BestTake(layout.blocks), fps, audio_vae)
        scorer = DraftScorer(as_reward_model(reward_model), fps, takes.preview)
        beam = start_drafts(generator, layout, seed, picked)

        watch, summary = None, plan_summary(beam, layout, until_pick=mode == PICK)
        if earlier:  # The other drafts stay in view, for another pick.
            tell_panel({"vigor_tree": [{**earlier, "note": summary}], "vigor_candidates": []})
        else:
            watch = tree_watcher(beam, summary)
        with takes.saved_on_failure(cls.hidden):
            if mode == CALIBRATE:
                beam, calibration = calibrate(beam, plan, scorer, time_left(), watch)
                report = str(calibration)
            else:
                rounds = 1 if mode == PICK else None
                beam = search_drafts(beam, layout, scorer, good_enough or None, rounds, time_left(), watch)
                report = result_summary(beam, layout)
        panel = with_pick(earlier, tree_panel(beam, report)) if earlier else tree_panel(beam, report)
        shown.keep(panel)
        ui, report = {"vigor_tree": [panel]}, "\n".join(filter(None, [panel["warning"], report]))
        if (best := takes.best.path) is None:
            return io.NodeOutput(*[api.ExecutionBlocker(None)] * 5, report, ui=ui)
        outputs = takes.video(best), takes.best.images, generator.latent(best), best.seeds[0], best.windows[-1].score
        return io.NodeOutput(*outputs, report, ui=ui)
