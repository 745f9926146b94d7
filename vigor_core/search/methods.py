"""The paper's three searches of a causal generator, as rounds of the one algorithm."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, get_args

from ..util.errors import VigorError
from ..util.progress import Progress, silent, sub_progress
from . import steps
from .beam import Beam, Path
from .scoring import WHOLE_CLIP, WindowScorer

Method = Literal["sop", "sos", "beam"]
METHODS: tuple[Method, ...] = get_args(Method)


def search(
    beam: Beam,
    scorer: WindowScorer,
    method: Method,
    paths: int,
    children: int,
    blocks: int = steps.TO_THE_END,
    good_enough: float | None = None,
    progress: Progress = silent,
    watch: steps.Watcher | None = None,
) -> Beam:
    """Branch, score and keep, block by block. `paths` is the paper's K, and `children` its S.

    sop is (1, S) and beam is (K, S). sos is (K, 1): one round over all the blocks, scored as whole clips.
    """
    if method not in METHODS:
        raise VigorError(f"The method is '{method}'. Choose one of {', '.join(METHODS)}.")
    first, stop = beam.blocks, beam.blocks + steps.blocks_taken(beam, blocks)

    def is_enough(scored: Sequence[Path]) -> bool:
        """A beam goes on until it can fill all its places."""
        passed = sum(good_enough is not None and path.newest_reward >= good_enough for path in scored)
        return passed >= (paths if method == "beam" else 1)

    if method == "sos" and beam.remaining:
        each, more = divmod(paths, len(beam.paths))
        counts = [each + (index < more) for index in range(len(beam.paths))]
        round = steps.Round(stop - first, counts, paths, is_enough)
        return steps.run_round(beam, replace(scorer, window=WHOLE_CLIP), round, progress, watch)
    while beam.blocks < stop:
        round = steps.Round(1, [children] * len(beam.paths), 1 if method == "sop" else paths, is_enough)
        done = [(at - first) / (stop - first) for at in (beam.blocks, beam.blocks + steps.blocks_taken(beam, 1))]
        beam = steps.run_round(beam, scorer, round, sub_progress(progress, *done), watch)
    return beam
