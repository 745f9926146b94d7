"""The tree of all that a search has tried."""

from collections.abc import Container, Sequence
from dataclasses import replace

from .beam import Candidate, Path


def nearest_id(path: Path, blocks: int, known: Container[str]) -> str | None:
    """The last of the `known` candidates among the path's first so many blocks."""
    ids = (path.id_at(count) for count in range(blocks, 0, -1))
    return next((each for each in ids if each in known), None)


def candidate_of(path: Path, known: Container[str], round: int, preview: object, seconds: float) -> Candidate:
    newest, parent = path.windows[-1], nearest_id(path, path.blocks - 1, known)
    judgement = path.reward, newest.judged, newest.score.label
    return Candidate(path.id_at(path.blocks), parent, path.blocks, path.seeds, round, *judgement, preview, seconds)


def with_fork(tree: Sequence[Candidate], path: Path, blocks: int) -> tuple[Candidate, ...]:
    """With a node after so many blocks of the path, so that what grows from there leaves the path's own edge."""
    known = {candidate.id for candidate in tree}
    if not blocks or path.id_at(blocks) in known:
        return tuple(tree)
    fork = Candidate(path.id_at(blocks), nearest_id(path, blocks, known), blocks, path.seeds, 0)
    grown: list[Candidate] = []
    for candidate in tree:
        is_past_the_fork = candidate.blocks > blocks and candidate.seeds[:blocks] == path.seeds[:blocks]
        if is_past_the_fork and candidate.parent == fork.parent:
            grown += [] if fork in grown else [fork]
            candidate = replace(candidate, parent=fork.id)
        grown.append(candidate)
    return tuple(grown if fork in grown else [*grown, fork])
