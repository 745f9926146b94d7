"""Measure many clips: on every core, shared among processes, and without repeating what is on disk."""

from collections.abc import Mapping, Sequence
from functools import partial

from ..reward.status import NO_PARALLAX, UnmeasurableError
from ..store.scores import ScoreStore
from ..util.errors import ClipError
from ..util.processes import Processes
from ..util.progress import Progress, silent, with_progress
from ..util.threads import cores, map_in_threads
from ..video.clip import Clip
from .metrics import MOTION, Metric
from .outcome import Outcome

Outcomes = dict[str, Outcome]
"""One clip's, by metric."""


def measure_clips(
    clips: Mapping[str, Clip],
    metrics: Sequence[Metric],
    store: ScoreStore,
    processes: Processes = Processes(),
    progress: Progress = silent,
) -> dict[str, Outcomes]:
    """`clips` and the result go by their fingerprints."""
    own = processes.shard(list(clips))
    found: dict[str, Outcomes] = {key: {} for key in own}

    def work(stage: Sequence[Metric], key: str, report: Progress) -> None:
        clip = clips[key].decoded_once()
        for metric, step in with_progress(stage, report):
            found[key][metric.name] = _outcome(metric, clip, found[key].get("motion"), key, store, step)

    plain, networks = ([metric for metric in (MOTION, *metrics) if metric.threaded == kind] for kind in (True, False))
    stages = [(plain, cores()), *([(networks, 1)] if networks else [])]
    for (stage, threads), step in with_progress(stages, progress):
        list(map_in_threads(partial(work, stage), own, threads, step))
    return dict(zip(clips, processes.gather(list(found.values())), strict=True))


def _outcome(
    metric: Metric, clip: Clip, motion: Outcome | None, key: str, store: ScoreStore, progress: Progress
) -> Outcome:
    if motion and (motion.status == "unreadable" or metric.models == MOTION.models):
        return motion
    if motion and motion.status == "static" and metric.needs_motion:
        return Outcome({}, "static", NO_PARALLAX, failed=bool(motion.values["stills"]))

    def measure() -> Outcome:
        try:
            return metric.measure(clip, progress)
        except UnmeasurableError as error:
            return Outcome({}, error.status, str(error), error.is_a_fault)

    try:
        return store.result(key, metric.fingerprint, measure, Outcome) if store.folder else measure()
    except ClipError as error:
        return Outcome({}, "unreadable", str(error), failed=True)
