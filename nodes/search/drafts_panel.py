"""The panel of Search Drafts, as a search or a pick goes on."""

from typing import Any

from ...vigor_core.reward.protocol import Inspection
from ...vigor_core.search.beam import Beam, Candidate, Path
from ...vigor_core.search.steps import Watcher
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.progress import Progress
from ...vigor_core.video.clip import Clip
from ..host.progress import tell_panel
from ..panels import viewer_row
from ..viewer.reviews import review_from_inspection
from .panel import tree_node, tree_panel, tree_watcher
from .shown import ShownDrafts


def draft_preview(path: Path, clip: Clip, found: Inspection, progress: Progress) -> dict[str, Any]:
    return viewer_row(review_from_inspection(clip, found, progress), path.seeds[0])


class DraftsPanel:
    """With a `pick`, it keeps the drafts among which that was made, for another pick."""

    def __init__(self, hidden: Any, pick: str) -> None:
        self._shown = ShownDrafts(hidden, hidden.unique_id)
        self._earlier, is_the_same = self._shown.panel_with(pick) if pick else (None, True)
        if not is_the_same:
            tell_panel({"vigor_tree": [self._earlier]})
            raise VigorError(
                "The prompt, model or sampling has changed since you picked this draft, so it would become another "
                "video. Undo the change, or clear seed_path to search again. To try one seed with the new settings, "
                "enter it as seed and set seeds to 1."
            )

    def begin(self, beam: Beam, note: str) -> Watcher | None:
        if self._earlier:
            tell_panel({"vigor_tree": [{**self._earlier, "note": note}], "vigor_candidates": []})
            return None
        draw, panel = tree_watcher(beam, note), tree_panel(beam)

        def watch(candidate: Candidate) -> None:
            """Each draft is recorded at once, since one can be picked after a Cancel."""
            panel["candidates"].append(tree_node(candidate, beam.generator.layout))
            self._shown.save(panel)
            draw(candidate)

        return watch

    def end(self, beam: Beam, note: str) -> dict[str, Any]:
        panel = _with_pick(self._earlier, tree_panel(beam, note)) if self._earlier else tree_panel(beam, note)
        self._shown.save(panel)
        return panel


def _with_pick(earlier: dict[str, Any], replayed: dict[str, Any]) -> dict[str, Any]:
    """The picked draft's finished take goes at the end of its path."""
    (take,) = replayed["candidates"]
    others = [
        each
        for each in earlier["candidates"]
        if (each["seed_path"], each["position"]) != (take["seed_path"], take["position"])
    ]
    drafts = [each["id"] for each in others if each["seed_path"] == take["seed_path"]]
    replaced = next((each for each in earlier["candidates"] if each not in others), None)
    take = {**take, "id": f"pick {take['seed_path']}", "parent": replaced["parent"] if replaced else drafts[-1]}
    # All finished takes compete with each other.
    candidates = [{**each, "round": 0} if each["position"] == take["position"] else each for each in [*others, take]]
    return {**replayed, "candidates": candidates, "paths": [take["id"]]}
