"""What the tree panel in `web/` is sent."""

from typing import Any

from ...vigor_core.search import steps, tree
from ...vigor_core.search.beam import Beam, Candidate
from ...vigor_core.search.drafts.plan import DraftPlan
from ...vigor_core.search.drafts.seed_paths import DraftSeedPath
from ...vigor_core.search.generator import FrameLayout, Layout
from ...vigor_core.search.report import unjudged_warning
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
    if isinstance(layout, DraftPlan):
        return {**node, "video": candidate.preview, "seed_path": str(DraftSeedPath.of(candidate.seeds, layout))}
    return node


def tree_panel(beam: Beam, note: str = "") -> dict[str, Any]:
    """`paths` names the candidate that each of the beam's paths is, or comes from."""
    layout, known = beam.generator.layout, {candidate.id for candidate in beam.tree}
    return {
        "unit": "block" if isinstance(layout, FrameLayout) else "step",
        "length": layout.position(layout.blocks),
        "candidates": [tree_node(candidate, layout) for candidate in beam.tree],
        "paths": [tree.nearest_id(path, path.blocks, known) for path in beam.paths],
        "note": note,
        "warning": unjudged_warning(beam),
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
