"""Score clips so that the viewer can play them."""

from collections.abc import Callable, Sequence

from ...vigor_core.reward.protocol import RewardModel
from ...vigor_core.reward.score import Score
from ...vigor_core.store.scores import ScoreStore
from ...vigor_core.util.errors import ClipError
from ...vigor_core.util.progress import Progress, sub_progress
from ...vigor_core.util.threads import map_in_threads
from ...vigor_core.video.clip import Clip
from ..host.cache import cache_folder, mark_used
from ..host.progress import time_left
from .reviews import Review, review_from_inspection, review_from_score


def review_all(
    clips: Sequence[Clip], model: RewardModel, check: Callable[[Score], object] = lambda score: None
) -> list[Review]:
    """One broken clip does not cost the others. It is an error only if none can be read, or if `check` raises one."""

    def checked(clip: Clip, progress: Progress) -> Review:
        check((review := _review(clip, model, progress)).score)
        return review

    reviews = list(map_in_threads(checked, clips, model.threads, time_left()))
    if all(each.score.status == "unreadable" for each in reviews):
        raise ClipError(reviews[0].score.message)
    return reviews


def _review(clip: Clip, model: RewardModel, progress: Progress) -> Review:
    """A file's score is kept, so that a run after a Cancel, a restart or a new threshold does not measure it again."""
    if clip.path is None:
        found = model.inspect_or_report(clip, sub_progress(progress, 0, 0.7))
        return review_from_inspection(clip, found, sub_progress(progress, 0.7, 1))
    store, key = ScoreStore(cache_folder() / "scores"), (clip.fingerprint, model.fingerprint)
    marks_file = store.marks_file(*key)
    if model.follows_points and marks_file and not marks_file.exists():  # It is new, or the cache has dropped these.
        score = store.keep(*key, model.inspect_or_report(clip, progress))
    else:
        score = store.score(clip, model, progress)
    mark_used(store.file(*key))
    return review_from_score(clip, score, marks_file)
