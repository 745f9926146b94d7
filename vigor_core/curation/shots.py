"""Split many clips at their cuts."""

from collections.abc import Sequence

from ..reward.edits import split_at_cuts
from ..util.errors import ClipError
from ..util.progress import Progress, silent
from ..util.threads import cores, map_in_threads
from ..video.clip import Clip


def shots_of(clips: Sequence[Clip], progress: Progress = silent) -> list[list[Clip]]:
    """Those of each clip. One that cannot be read stays as it is, so that whatever scores it reports why."""

    def split(clip: Clip, step: Progress) -> list[Clip]:
        try:
            return split_at_cuts(clip, step)
        except ClipError:
            return [clip]

    return list(map_in_threads(split, clips, cores(), progress))
