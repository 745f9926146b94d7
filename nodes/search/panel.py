"""What the tree panel in `web/` is sent."""

from typing import Any

from ...vigor_core.search import steps, tree
from ...vigor_core.search.beam import Beam, Candidate
from ...vigor_core.search.drafts.search import draft_seed_path
from ...vigor_core.search.generator import FrameLayout, Layout
from ...vigor_core.search.report import doubt
from ...vigor_core.util.words import counted
from ..host.cache import keep_picture
from ..host.progress import tell_panel
from ..panels import seed_text


def tree_node(candidate: Candidate, layout: Layout) -> dict[str, Any]:
    """A causal search previews a candidate by a picture, and a search over drafts by a row for the viewer."""
    node = {key: getattr(candidate, key) for key in ("id", "parent", "round", "reward", "judged", "label")}
    node |= {"position": layout.position(candidate.blocks), "seed": seed_text(candidate.seeds[candidate.blocks - 1])}
    if isinstance(candidate.preview, bytes):
        return {**node, "thumbnail": keep_picture(candidate.preview)}
    return {**node, "video": candidate.preview, "seed_path": draft_seed_path(candidate.seeds)}


def tree_panel(beam: Beam, note: str = "") -> dict[str, Any]:
    """`paths` names the candidate that each of the beam's paths is, or comes from."""
    layout, known = beam.generator.layout, {candidate.id for candidate in beam.tree}
    return {
        "unit": "block" if isinstance(layout, FrameLayout) else "step",
        "length": layout.position(layout.blocks),
        "candidates": [tree_node(candidate, layout) for candidate in beam.tree],
        "paths": [tree.nearest_id(path, path.blocks, known) for path in beam.paths],
        "note": note,
        "warning": doubt(beam),
    }


def tree_watcher(beam: Beam, note: str = "") -> steps.Watcher:
    """Draws the tree in the running node's panel as it grows."""
    layout = beam.generator.layout
    tell_panel({"vigor_tree": [tree_panel(beam, note)], "vigor_candidates": []})
    return lambda candidate: tell_panel({"vigor_candidates": [tree_node(candidate, layout)]}, append=True)


def block_note(beam: Beam) -> str:
    layout = beam.generator.layout
    assert isinstance(layout, FrameLayout)
    return f"The video has {counted(layout.blocks, 'block')} of {counted(layout.block, 'latent frame')}."


def with_pick(earlier: dict[str, Any], replayed: dict[str, Any]) -> dict[str, Any]:
    """The panel of a search over drafts, with a picked draft's finished take at the end of its path."""
    (take,) = replayed["candidates"]
    own = [each for each in earlier["candidates"] if each["seed_path"] == take["seed_path"]]
    drafts = [each["id"] for each in own if each["position"] < take["position"]]
    finished = next((each for each in own if each["position"] == take["position"]), None)
    place = finished or {"id": f"pick {take['seed_path']}", "parent": drafts[-1]}
    take = {**take, "id": place["id"], "parent": place["parent"]}
    candidates = [take if each is finished else each for each in earlier["candidates"]] + ([] if finished else [take])
    # All finished takes compete with each other.
    candidates = [{**each, "round": 0} if each["position"] == take["position"] else each for each in candidates]
    return {**replayed, "candidates": candidates, "paths": [take["id"]]}
