"""Import the paper's data set, GB3DV-25k, into a candidate store."""

import json
import math
import re
import shutil
from collections.abc import Callable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import torch

from ..reward.score import Score
from ..reward.status import Status
from ..reward.summary import lower_is_better
from ..store.candidates import CandidateStore
from ..store.entries import Entry, Generated, Origin, Prompt, entry_id
from ..store.rankings import Ranking
from ..util.errors import VigorError
from ..util.files import AnyPath, atomic_copy
from ..util.progress import Progress, silent, with_progress
from .gb3dv_files import Download, last_parts

# The data set's metrics, each with the error that becomes a reward of 0.5, as in our reward of the same kind.
_METRICS = {"reprojection_euclidean": 4.0, "reprojection_pixel": 0.3, "epipolar_consistency": 2.0}
_RANKINGS = [Ranking(metric, f"GB3DV-25k {metric}") for metric in _METRICS]
_FROZEN = 0.01  # A latent stands still if less than this share of its variance is over time.
Record = dict[str, Any]


def import_gb3dv(
    folder: AnyPath, store: CandidateStore, progress: Progress = silent, tell: Callable[[str], None] = lambda text: None
) -> tuple[int, list[str]]:
    """Returns how many of its clips the store now holds, and why each of the others was left out."""
    records, problems = _records(Path(folder)), []
    # Some of a prompt's clips may lack the caption that the others have.
    captions = {record.get("original_video_path"): record["caption"] for record in records if record.get("caption")}
    for ranking in _RANKINGS:
        if store.rankings().get(ranking.name, ranking) != ranking:
            raise VigorError(f"The store has another score named '{ranking.name}'. Import into a new store.")
        store.add_ranking(ranking)
    with Download(Path(folder)) as download:
        tell(_check_disk(records, download, store))
        context = lru_cache(maxsize=1)(partial(_context, download))
        for record, _ in with_progress(records, progress):
            try:
                group = record["original_video_path"]
                _import(record, Prompt(str(captions.get(group, group))), download, context, store)
            except KeyError as error:
                problems.append(f"An entry has no {error}.")
            except VigorError as error:
                problems.append(str(error))
    if len(problems) == len(records):
        raise VigorError(f"No video could be imported. {problems[0] if problems else 'The list is empty.'}")
    return len(records) - len(problems), problems


def _records(folder: Path) -> list[Record]:
    listing = folder / "annotated_metadata.json"
    try:
        records = json.loads(listing.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError, ValueError) as error:
        raise VigorError(f"'{folder}' has no readable {listing.name}. Name the data set's top folder.") from error
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise VigorError(f"'{listing.name}' is not a list of videos. Download it again.")
    return records


def _check_disk(records: list[Record], download: Download, store: CandidateStore) -> str:
    """Each clip's latent is copied, and one embedding for each prompt."""
    files = [last_parts(record.get("latent_path", "")) for record in records]
    files += {each.get("original_video_path"): last_parts(each.get("condition_path", "")) for each in records}.values()
    needed, free = sum(map(download.size, files)), shutil.disk_usage(store.folder).free
    there = sum(path.stat().st_size for path in store.folder.glob("prompts/*/*.safetensors"))
    size = f"The import takes {needed / 1e9:,.1f} GB of disk, and {free / 1e9:,.1f} GB are free."
    if needed - there > free:
        raise VigorError(f"{size} Free some, put the store on another disk, or import only some of the archives.")
    return size


def _import(
    record: Record, prompt: Prompt, download: Download, context: Callable[[str], torch.Tensor], store: CandidateStore
) -> None:
    name = last_parts(record["latent_path"])
    origin = Origin("GB3DV-25k", "CausVid", "Wan21", name)
    # The data set names its seeds as it does their files: "seed00".
    seed = int(number[0]) if (number := re.search(r"\d+$", str(record.get("seed")))) else None
    if store.entry(prompt.id, entry_id(origin, None)):  # A store that has the clip without its seed gets no twin.
        seed = None
    entry = store.entry(prompt.id, entry_id(origin, seed))
    if not (entry and entry.is_trainable and all(map(entry.score_in, _RANKINGS))):
        latent, conditioning = _latent(download, name), {"context": context(last_parts(record["condition_path"]))}
        entry = store.add(prompt, origin, seed, Generated(None, {"latent": latent}, conditioning))
        _add_scores(entry, record, latent)
    video = download.unpacked(last_parts(record.get("video_path") or name)).with_suffix(".mp4")
    if video.is_file() and not entry.video.exists():
        atomic_copy(video, entry.video)


def _latent(download: Download, name: str) -> torch.Tensor:
    latent = download.load(name)
    if not isinstance(latent, torch.Tensor) or latent.shape[:-3] not in ((16,), (1, 16)):
        raise VigorError(f"'{name}' is not a Wan latent. Download it again.")
    return latent.reshape(1, *latent.shape[-4:])


def _context(download: Download, name: str) -> torch.Tensor:
    condition = download.load(name)
    try:
        context = condition["prompt_embedding" if "prompt_embedding" in condition else "prompt_emb"]["context"]
        return context.reshape(1, *context.shape[-2:])
    except (LookupError, TypeError, AttributeError, RuntimeError) as error:
        raise VigorError(f"'{name}' holds no prompt embedding. Download it again.") from error


def _add_scores(entry: Entry, record: Record, latent: torch.Tensor) -> None:
    later = latent[:, :, 1:].float()  # The first latent frame is a single picture, and always differs.
    status: Status = "static" if later.var(dim=2, correction=0).mean() <= _FROZEN * later.var() else "ok"
    for ranking in _RANKINGS:
        error, score = record.get(ranking.name), Score(0.0, "unscorable", ranking.model)
        if isinstance(error, int | float) and math.isfinite(error) and error >= 0:
            reward = lower_is_better(error, _METRICS[ranking.name])
            score = Score(reward, status, ranking.model, measures={ranking.name: error})
        entry.attach_score(ranking, score)
