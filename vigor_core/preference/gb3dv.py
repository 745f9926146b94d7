"""Import the paper's data set, GB3DV-25k, into a candidate store."""

import json
import math
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import torch

from ..models.networks import read_checkpoint
from ..reward.score import Score
from ..reward.status import Status
from ..reward.summary import lower_is_better
from ..store.candidates import CandidateStore
from ..store.entries import Entry, Generated, Origin, Prompt, entry_id
from ..store.rankings import Ranking
from ..util.errors import VigorError
from ..util.files import AnyPath, atomic_copy
from ..util.progress import Progress, silent, with_progress

# The data set's metrics, each with the error that becomes a reward of 0.5, as in our reward of the same kind.
_METRICS = {"reprojection_euclidean": 4.0, "reprojection_pixel": 0.3, "epipolar_consistency": 2.0}
_RANKINGS = [Ranking(metric, f"GB3DV-25k {metric}") for metric in _METRICS]
_FROZEN = 0.01  # A latent stands still if less than this share of its variance is over time.


def import_gb3dv(folder: AnyPath, store: CandidateStore, progress: Progress = silent) -> tuple[int, list[str]]:
    """Returns how many of its clips the store now holds, and why each of the others was left out."""
    folder = Path(folder)
    listing = folder / "annotated_metadata.json"
    try:
        records = json.loads(listing.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise VigorError(f"'{folder}' has no readable {listing.name}. Name the data set's top folder.") from error
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise VigorError(f"'{listing.name}' is not a list of videos. Download it again.")
    # Some of a prompt's clips may lack the caption that the others have.
    captions = {record.get("original_video_path"): record["caption"] for record in records if record.get("caption")}
    for ranking in _RANKINGS:
        if store.rankings().get(ranking.name, ranking) != ranking:
            raise VigorError(f"The store has another score named '{ranking.name}'. Import into a new store.")
        store.add_ranking(ranking)
    context, problems = lru_cache(maxsize=1)(_context), []
    for record, _ in with_progress(records, progress):
        try:
            group = record["original_video_path"]
            prompt = Prompt(str(captions.get(group, group)))
            latent_file = _rerooted(folder, record["latent_path"])
            origin = Origin("GB3DV-25k", "CausVid", "Wan21", "/".join(latent_file.parts[-3:]))
            seed = record["seed"] if isinstance(record.get("seed"), int) else None
            entry = store.entry(prompt.id, entry_id(origin, seed))
            if not (entry and entry.is_trainable and all(map(entry.score_in, _RANKINGS))):
                latent = _latent(latent_file)
                conditioning = {"context": context(_rerooted(folder, record["condition_path"]))}
                entry = store.add(prompt, origin, seed, Generated(None, {"latent": latent}, conditioning))
                _add_scores(entry, record, latent)
            video = _rerooted(folder, record.get("video_path") or latent_file.with_suffix(".mp4").as_posix())
            if video.is_file() and not entry.video.exists():
                atomic_copy(video, entry.video)
        except KeyError as error:
            problems.append(f"An entry has no {error}.")
        except VigorError as error:
            problems.append(str(error))
    if len(problems) == len(records):
        raise VigorError(f"No video could be imported. {problems[0] if problems else 'The list is empty.'}")
    return len(records) - len(problems), problems


def _rerooted(folder: Path, written: str) -> Path:
    """The paths were written on the authors' machine. Their last three parts are category, prompt and file."""
    parts = PurePosixPath(str(written).replace("\\", "/")).parts[-3:]
    return folder.joinpath("input_latent", *(part for part in parts if part not in ("..", "/")))


def _latent(path: Path) -> torch.Tensor:
    latent = read_checkpoint(path)
    if not isinstance(latent, torch.Tensor) or latent.shape[:-3] not in ((16,), (1, 16)):
        raise VigorError(f"'{path}' is not a Wan latent. Download it again.")
    return latent.reshape(1, *latent.shape[-4:])


def _context(path: Path) -> torch.Tensor:
    condition = read_checkpoint(path)
    try:
        context = condition["prompt_embedding" if "prompt_embedding" in condition else "prompt_emb"]["context"]
        return context.reshape(1, *context.shape[-2:])
    except (LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise VigorError(f"'{path}' holds no prompt embedding. Download it again.") from error


def _add_scores(entry: Entry, record: dict[str, Any], latent: torch.Tensor) -> None:
    later = latent[:, :, 1:].float()  # The first latent frame is a single picture, and always differs.
    status: Status = "static" if later.var(dim=2, correction=0).mean() <= _FROZEN * later.var() else "ok"
    for ranking in _RANKINGS:
        error, score = record.get(ranking.name), Score(0.0, "unscorable", ranking.model)
        if isinstance(error, int | float) and math.isfinite(error) and error >= 0:
            reward = lower_is_better(error, _METRICS[ranking.name])
            score = Score(reward, status, ranking.model, measures={ranking.name: error})
        entry.attach_score(ranking, score)
