"""The steps of a search (section 5.2). Each takes a beam and returns a new one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Literal, get_args

from ..util.errors import VigorError
from ..util.progress import Progress, silent, sub_progress, with_progress
from ..util.seeds import candidate_seeds
from ..video.encode import thumbnail
from .beam import Beam, Candidate, Path
from .generator import Block, Generator
from .scoring import WHOLE_CLIP, Scorer

Method = Literal["sop", "sos", "beam"]
METHODS: tuple[Method, ...] = get_args(Method)
TO_THE_END = 0
MOST_CANDIDATES = 256

Watcher = Callable[[Candidate], None]
"""Told of each candidate as soon as it is scored."""


def start(generator: Generator, seed: int, roots: int = 1, seed_path: Sequence[int] = ()) -> Beam:
    """The first root is the plain rollout of `seed`, after any `seed_path`. A whole seed path is the only root."""
    blocks = generator.layout.blocks
    if len(seed_path) > blocks:
        raise VigorError(
            f"The seed path has {len(seed_path)} seeds for {blocks} blocks. Use the length that it came from."
        )
    seed_lists = [(root,) * blocks for root in candidate_seeds(seed, roots if len(seed_path) < blocks else 1)]
    seed_lists[0] = (*seed_path, *seed_lists[0][len(seed_path) :])
    return Beam(generator, tuple(map(Path, seed_lists)))


def branch(beam: Beam, children: int, blocks: int = 1, progress: Progress = silent) -> Beam:
    """Each path's first child goes on with its seeds, and the others get new ones."""
    grown = [grow(step) for grow, step in with_progress(_children(beam, children, blocks), progress)]
    return replace(beam, paths=tuple(grown), parents=beam.paths) if beam.remaining else beam


def score(beam: Beam, scorer: Scorer, progress: Progress = silent, watch: Watcher | None = None) -> Beam:
    """Score what is new in each path. With a window of 0, the whole clip's reward replaces the earlier ones."""
    if beam.generator.layout.end(beam.blocks) < 2 or not beam.blocks:
        raise VigorError("There is nothing to score yet. Put Branch before Score.")
    if beam.paths[0].scored_blocks == beam.blocks and scorer.window != WHOLE_CLIP:
        raise VigorError("These paths are scored already. Branch first, or set the window to 0 to score them whole.")
    pool = _Pool(beam, scorer, len(beam.parents) or len(beam.paths), watch)
    for index, (path, step) in enumerate(with_progress(beam.paths, progress)):
        pool.add(path, step, waiting=beam.paths[index + 1 :])
    return pool.beam()


def keep(beam: Beam, count: int) -> Beam:
    """The paths with the highest cumulative reward, best first. Ties keep their order."""
    if count < len(beam.paths) and beam.paths[0].scored_blocks < max(beam.blocks, 1):
        raise VigorError("These paths have no scores to be chosen by. Put Score before Keep or Finish.")
    return _narrowed(beam, _best(beam.paths, count))


def pick(beam: Beam, position: int) -> Beam:
    """One path, by its position from 0, whatever its reward."""
    if not 0 <= position < len(beam.paths):
        raise VigorError(f"There is no path {position + 1}. Pick one from 1 to {len(beam.paths)}.")
    return _narrowed(beam, [beam.paths[position]])


def rewind(beam: Beam, blocks: int, attempt: int = 1) -> Beam:
    """Cut each path back to its first `blocks` blocks. Each `attempt` goes on from there with other seeds."""
    if not 0 <= blocks < beam.blocks:
        raise VigorError(f"The paths have {beam.blocks} blocks, so they cannot go back to {blocks}. Choose fewer.")
    paths: dict[object, Path] = {}
    for path in beam.paths:
        tip = path.tip.chain()[blocks - 1] if blocks and path.tip else None
        short = Path(path.seeds, tip, tuple(window for window in path.windows if window.blocks <= blocks))
        paths.setdefault(tip or path.seeds[0], short.reseeded(blocks, len(path.seeds), f"attempt {attempt}"))
    return _narrowed(beam, list(paths.values()))


def finish(beam: Beam, progress: Progress = silent) -> Beam:
    """The best path, grown to the full length with its own seeds if the search stopped early."""
    return branch(keep(beam, 1), 1, TO_THE_END, progress)


def search(
    beam: Beam,
    scorer: Scorer,
    method: Method,
    paths: int,
    children: int,
    blocks: int = TO_THE_END,
    good_enough: float | None = None,
    progress: Progress = silent,
    watch: Watcher | None = None,
) -> Beam:
    """Branch, score and keep, block by block. `paths` is the paper's K, and `children` its S.

    sop is (1, S) and beam is (K, S). sos is (K, 1): one round over all the blocks, scored as whole clips.
    """
    if method not in METHODS:
        raise VigorError(f"The method is '{method}'. Choose one of {', '.join(METHODS)}.")
    first, stop = beam.blocks, beam.blocks + _clamped(beam, blocks)
    if method == "sos":
        scorer, children = replace(scorer, window=WHOLE_CLIP), -(-paths // len(beam.paths))
    width = 1 if method == "sop" else paths
    while beam.blocks < stop:
        length = _clamped(beam, stop - first if method == "sos" else 1)
        done = [min((at - first) / (stop - first), 1) for at in (beam.blocks, beam.blocks + length)]
        pool = _Pool(replace(beam, parents=beam.paths), scorer, width, watch)
        # Each child is scored as soon as it exists, so that the round can end early.
        for grow, step in with_progress(_children(beam, children, length), sub_progress(progress, *done)):
            newest = pool.add(grow(sub_progress(step, 0, 0.6)), sub_progress(step, 0.6, 1))
            if good_enough is not None and newest.newest_reward >= good_enough:
                break
        beam = keep(pool.beam(), width)
    return beam


def _clamped(beam: Beam, blocks: int) -> int:
    """How many blocks a step takes. One latent frame is a single picture, so a first step takes two."""
    if blocks == TO_THE_END:
        return beam.remaining
    return min(blocks + (beam.generator.layout.end(beam.blocks + blocks) < 2), beam.remaining)


def _children(beam: Beam, children: int, blocks: int) -> list[Callable[[Progress], Path]]:
    """For each child, the function that generates it."""
    if not 1 <= children * len(beam.paths) <= MOST_CANDIDATES:
        raise VigorError(
            f"{len(beam.paths)} paths with {children} children each is not from 1 to {MOST_CANDIDATES} candidates. "
            "Keep fewer paths, or branch less."
        )
    first, stop = beam.blocks, beam.blocks + _clamped(beam, blocks)

    def grow(path: Path, progress: Progress) -> Path:
        tip = path.tip
        for index, step in with_progress(range(first, stop), progress):
            tip = Block(tip, index, path.seeds[index], beam.generator.grow(tip, path.seeds[index], step))
        return replace(path, tip=tip)

    seeded = (
        path.reseeded(first, stop, f"child {child}") if child else path
        for path in beam.paths
        for child in range(children)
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
        self._paths: list[Path] = []
        self._tree = {candidate.id: candidate for candidate in beam.tree}

    def add(self, path: Path, progress: Progress, waiting: Sequence[Path] = ()) -> Path:
        generator = self._beam.generator
        parent = next((path.id_at(window.blocks) for window in path.windows[::-1] if window.blocks < path.blocks), None)
        path, label, last = self._scorer.scored(generator, path, progress)
        self._paths.append(path)
        generator.retain(_tips([*self._beam.parents, *waiting, *_best(self._paths, self._width)]))
        seed, name = path.seeds[path.blocks - 1], path.id_at(path.blocks)
        self._tree[name] = Candidate(name, parent, path.blocks, seed, path.reward, label, thumbnail(last.rgb))
        if self._watch:
            self._watch(self._tree[name])
        return path

    def beam(self) -> Beam:
        return replace(
            self._beam, paths=tuple(self._paths), tree=tuple(self._tree.values()), model=self._scorer.model.name
        )
