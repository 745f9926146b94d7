"""The steps of a search (section 5.2). Each takes a beam and returns a new one."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from ..util.errors import VigorError
from ..util.progress import Progress, silent, sub_progress, with_progress
from ..util.seeds import candidate_seeds
from ..util.words import counted
from . import tree
from .beam import Beam, Candidate, Path
from .generator import Block, Generator
from .scoring import Scorer

TO_THE_END = 0
MOST_CANDIDATES = 256

Watcher = Callable[[Candidate], None]
"""Told of each candidate as soon as it is scored."""


@dataclass(frozen=True)
class Round:
    """Branch, score and keep, one candidate at a time."""

    blocks: int
    children: Sequence[int]
    """For each path."""
    keep: int
    is_enough: Callable[[Sequence[Path]], bool] = lambda scored: False
    """Whether the candidates so far make the others needless."""


def start(generator: Generator, seed: int, roots: int = 1, seed_path: Sequence[int] = ()) -> Beam:
    """The first root is the plain rollout of `seed`, after any `seed_path`. A whole seed path is the only root."""
    blocks = generator.layout.blocks
    if len(seed_path) > blocks:
        raise VigorError(
            f"The seed path has {len(seed_path)} seeds for {blocks} blocks. Use the length that it came from."
        )
    replay = len(seed_path) == blocks
    seed_lists = [(root,) * blocks for root in candidate_seeds(seed, 1 if replay else roots)]
    seed_lists[0] = (*seed_path, *seed_lists[0][len(seed_path) :])
    return Beam(generator, tuple(map(Path, seed_lists)), replay=replay)


def branch(beam: Beam, children: int | Sequence[int], blocks: int = 1, progress: Progress = silent) -> Beam:
    """Each path's first child goes on with its seeds, and the others get new ones."""
    if not beam.remaining:
        return beam
    counts = [children] * len(beam.paths) if isinstance(children, int) else children
    grown = [grow(step) for grow, step in with_progress(_children(beam, counts, blocks), progress)]
    return replace(beam, paths=tuple(grown), parents=beam.paths)


def score(beam: Beam, scorer: Scorer, progress: Progress = silent, watch: Watcher | None = None) -> Beam:
    """Score what is new in each path. A whole clip's reward replaces the earlier ones."""
    if beam.blocks < beam.generator.layout.fewest_to_score:
        raise VigorError("There is nothing to score yet. Put Branch before Score.")
    if beam.paths[0].scored_blocks == beam.blocks and not scorer.scores_whole:
        raise VigorError(
            "These paths are scored already. Branch first, or set the window to 0 to score them whole."
            if beam.remaining
            else f"The video has only {counted(beam.blocks, 'block')}, and the rounds before this one use them all. "
            "Make the video longer, give those rounds fewer blocks, or bypass this round."
        )
    pool = _Pool(beam, scorer, len(beam.parents) or len(beam.paths), watch)
    for index, (path, step) in enumerate(with_progress(beam.paths, progress)):
        pool.add(path, step, waiting=beam.paths[index + 1 :])
    return pool.beam()


def keep(beam: Beam, count: int, spare_unjudged: bool = False) -> Beam:
    """The paths with the highest cumulative reward, best first. Ties keep their order.

    With `spare_unjudged`, only judged paths compete, and all the others follow those that are kept.
    """
    if count < len(beam.paths) and beam.paths[0].scored_blocks < max(beam.blocks, 1):
        raise VigorError("These paths have no scores to be chosen by. Put Score before Keep or Finish.")
    spared = [path for path in beam.paths if spare_unjudged and not path.judged]
    competing = [path for path in beam.paths if path not in spared]
    return _narrowed(beam, [*_best(competing, count), *_best(spared, len(spared))])


def pick(beam: Beam, position: int) -> Beam:
    """One path, by its position from 0, whatever its reward."""
    if not 0 <= position < len(beam.paths):
        raise VigorError(f"There is no path {position + 1}. Pick one from 1 to {len(beam.paths)}.")
    return _narrowed(beam, [beam.paths[position]])


def rewind(beam: Beam, blocks: int, attempt: int = 1) -> Beam:
    """Cut each path back to its first `blocks` blocks. Each `attempt` goes on from there with other seeds."""
    if not 0 <= blocks < beam.blocks:
        raise VigorError(
            f"The paths have {counted(beam.blocks, 'block')}, so they cannot go back to {blocks}. Keep fewer blocks."
        )
    paths: dict[object, Path] = {}
    for path in beam.paths:
        tip = path.tip.chain()[blocks - 1] if blocks and path.tip else None
        short = Path(path.seeds, tip, tuple(window for window in path.windows if window.blocks <= blocks))
        paths.setdefault(tip or path.seeds[0], short.reseeded(blocks, len(path.seeds), f"attempt {attempt}"))
        beam = replace(beam, tree=tree.with_fork(beam.tree, path, blocks))
    return _narrowed(beam, list(paths.values()))


def finish(beam: Beam, progress: Progress = silent) -> Beam:
    """The best path, grown to the full length with its own seeds if the search stopped early."""
    return branch(keep(beam, 1), 1, TO_THE_END, progress)


def run_round(
    beam: Beam, scorer: Scorer, round: Round, progress: Progress = silent, watch: Watcher | None = None
) -> Beam:
    """What `branch`, `score` and `keep` give. Each child is scored as soon as it exists, so the round can end early."""
    pool = _Pool(replace(beam, parents=beam.paths), scorer, round.keep, watch)
    for grow, step in with_progress(_children(beam, round.children, round.blocks), progress):
        pool.add(grow(sub_progress(step, 0, 0.6)), sub_progress(step, 0.6, 1))
        if round.is_enough(pool.paths):
            break
    return keep(pool.beam(), round.keep)


def blocks_taken(beam: Beam, blocks: int) -> int:
    """How many blocks a step takes when asked for so many: enough to be scored, and no more than there are."""
    if blocks == TO_THE_END:
        return beam.remaining
    return min(max(blocks, beam.generator.layout.fewest_to_score - beam.blocks), beam.remaining)


def _children(beam: Beam, counts: Sequence[int], blocks: int) -> list[Callable[[Progress], Path]]:
    """For each child, the function that generates it."""
    if not 1 <= sum(counts) <= MOST_CANDIDATES:
        raise VigorError(
            f"{counted(len(counts), 'path')} with {max(counts)} children each make {sum(counts)} candidates, and a "
            f"round takes 1 to {MOST_CANDIDATES}. Keep fewer paths, or branch less."
        )
    first, stop = beam.blocks, beam.blocks + blocks_taken(beam, blocks)

    def grow(path: Path, progress: Progress) -> Path:
        tip = path.tip
        for index, step in with_progress(range(first, stop), progress):
            tip = Block(tip, index, path.seeds[index], beam.generator.grow(tip, path.seeds[index], step))
        return replace(path, tip=tip)

    seeded = (
        path.reseeded(first, stop, f"child {child}") if child else path
        for path, count in zip(beam.paths, counts, strict=True)
        for child in range(count)
    )
    return [partial(grow, path) for path in seeded]


def _best(paths: Iterable[Path], count: int) -> list[Path]:
    return sorted(paths, key=lambda path: -path.reward)[:count]


def _tips(paths: Iterable[Path]) -> Iterator[Block]:
    return (path.tip for path in paths if path.tip is not None)


def _narrowed(beam: Beam, paths: Sequence[Path]) -> Beam:
    beam.generator.retain(_tips(paths))
    return replace(beam, paths=tuple(paths), parents=())


class _Pool:
    """One round's scored candidates. The generator is told which of them can still survive."""

    def __init__(self, beam: Beam, scorer: Scorer, width: int, watch: Watcher | None) -> None:
        self._beam, self._scorer, self._width, self._watch = beam, scorer, width, watch
        self.paths: list[Path] = []
        self._tree = {candidate.id: candidate for candidate in beam.tree}
        self._round = max((candidate.round for candidate in beam.tree), default=0) + 1

    def add(self, path: Path, progress: Progress, waiting: Sequence[Path] = ()) -> None:
        generator, started = self._beam.generator, time.perf_counter()
        path, preview = self._scorer.scored(generator, path, progress)
        self.paths.append(path)
        generator.retain(_tips([*self._beam.parents, *waiting, *_best(self.paths, self._width)]))
        candidate = tree.candidate_of(path, self._tree, self._round, preview, time.perf_counter() - started)
        self._tree[candidate.id] = candidate
        if self._watch:
            self._watch(candidate)

    def beam(self) -> Beam:
        return replace(
            self._beam, paths=tuple(self.paths), tree=tuple(self._tree.values()), model=self._scorer.model.name
        )
