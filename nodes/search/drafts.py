"""Search Drafts: search the seeds of Wan 2.2, LTX and other models that denoise all frames at once."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import torch

from ...vigor_core.reward.models import as_reward_model
from ...vigor_core.search.drafts.calibration import calibrate, calibration_plan
from ...vigor_core.search.drafts.plan import (
    AUTO,
    DEFAULT_LOOK_AHEAD,
    DEFAULT_SEEDS,
    DEFAULT_VARIATION,
    MOST_SEEDS,
    DraftPlan,
)
from ...vigor_core.search.drafts.report import plan_summary, result_summary
from ...vigor_core.search.drafts.scoring import DraftScorer, Take
from ...vigor_core.search.drafts.search import search_drafts, start_drafts
from ...vigor_core.search.drafts.seed_paths import DraftSeedPath
from ...vigor_core.search.report import unjudged_warning
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.files import commit, temp_file
from ...vigor_core.util.progress import silent
from ..host import api
from ..host.api import io
from ..host.draft_generator import StockGenerator
from ..host.folders import numbered_output, output_name
from ..host.latents import decoded_audio, latent_parts
from ..host.progress import tell_panel, time_left
from ..host.sampling import HALFWAY, Sampling
from ..host.seeds import seed_path_to_replay
from ..host.video_types import SearchedVideo
from ..host.videos import save_mp4
from ..inputs import fps_input, replay_input, reward_input, seed_input, switch_step_input
from . import CATEGORY
from .drafts_panel import DraftsPanel, draft_preview
from .inputs import count_input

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
            tooltip="The steps after which drafts are judged, such as 2, 6 or 10%, 30%. "
            "Later is safer but saves less. auto uses "
            "10% and 30% of the steps, and none finishes every seed.",
        ),
        io.String.Input(
            "keep",
            default=AUTO,
            tooltip="How many drafts go on from each checkpoint, such as 3, 1. The last number is how many takes are "
            "finished, times children. auto keeps a quarter, and then one.",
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


def _check_audio_vae(audio_vae: Any, latent: Any) -> None:
    if audio_vae is not None and len(latent_parts(latent["samples"])) < 2:
        raise VigorError("The latent has no sound. Connect it from LTXVConcatAVLatent, or disconnect audio_vae.")
    if audio_vae is not None and not hasattr(audio_vae.first_stage_model, "output_sample_rate"):
        raise VigorError("The audio_vae is not one for sound. Connect it from LTXV Audio VAE Loader.")


def _video(take: Take, generator: StockGenerator, fps: float, audio_vae: Any = None) -> SearchedVideo:
    audio = audio_vae and decoded_audio(audio_vae, generator.latent(take.path)["samples"])
    return SearchedVideo(take.images, fps, str(DraftSeedPath.of(take.path.seeds, generator.layout)), audio)


@contextmanager
def _take_saved_on_failure(
    generator: StockGenerator, scorer: DraftScorer, audio_vae: Any, hidden: Any
) -> Iterator[None]:
    """After Cancel or an error no later node runs, so nothing else would save a finished take."""
    try:
        yield
    except BaseException:
        if (path := scorer.last_finished) is not None and path.tip is not None:
            # If this fails as well, the first error is the one to show. The panel has the take's seed.
            with suppress(Exception):
                take = scorer.best or Take(path, generator.images(path.tip, silent))
                video = _video(take, generator, scorer.fps)
                with suppress(Exception):
                    video = _video(take, generator, scorer.fps, audio_vae)
                target = numbered_output("vigor/drafts/unfinished_search", ".mp4")
                with temp_file(target.parent, ".mp4") as temporary:
                    save_mp4(video, temporary, hidden)
                    commit(temporary, target)
                tell_panel({"vigor_text": [f"The best finished take is saved as {output_name(target)}."]})
        else:
            tell_panel({"vigor_text": ["No take was finished, so nothing is saved. A draft can still be picked."]})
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
        picked = DraftSeedPath.read(seed_path_to_replay(seed_path, replay))
        panel = DraftsPanel(cls.hidden, str(picked) if picked and replay is None else "")
        _check_audio_vae(audio_vae, latent)
        if picked:
            mode, plan = SEARCH, picked.plan(sampling.steps, sampling.switch)
        else:
            settings = seeds, checkpoints, keep, look_ahead, children, sampling.switch, variation
            plan = DraftPlan.of(sampling.steps, *settings)
        if mode == PICK and not plan.checkpoints:
            raise VigorError("There is no checkpoint, and so no draft to pick from. Set checkpoints to a step.")
        running = calibration_plan(plan) if mode == CALIBRATE else plan
        generator = StockGenerator(sampling, running, vae, scoring_vae, trim_latent)
        scorer = DraftScorer(as_reward_model(reward_model), fps, draft_preview)
        beam = start_drafts(generator, running, seed, picked)

        watch = panel.begin(beam, plan_summary(beam, running, until_pick=mode == PICK))
        with _take_saved_on_failure(generator, scorer, audio_vae, cls.hidden):
            if mode == CALIBRATE:
                beam, calibration = calibrate(beam, plan, scorer, time_left(), watch)
                summary = str(calibration)
            else:
                rounds = 1 if mode == PICK else None
                beam = search_drafts(beam, plan, scorer, good_enough or None, rounds, time_left(), watch)
                summary = result_summary(beam, plan)
            outputs = [api.ExecutionBlocker(None)] * 5
            if best := scorer.best:
                video, path = _video(best, generator, fps, audio_vae), best.path
                outputs = [video, best.images, generator.latent(path), path.seeds[0], path.windows[-1].score]
            report = "\n".join(filter(None, [unjudged_warning(beam), summary]))
            return io.NodeOutput(*outputs, report, ui={"vigor_tree": [panel.end(beam, summary)]})
