"""What a search node's panel has shown, so that a pick gives the clip that was picked."""

from contextlib import suppress
from typing import Any

from ...vigor_core.search.beam import Beam
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.files import short_hash
from ...vigor_core.util.records import Format
from ..host.cache import cache_folder, mark_used
from ..host.graph import graph_inputs

_FORMAT = Format(1)
_RUNS_REMEMBERED = 50
_OF_A_TAKE = ("guider", "low_noise_guider", "switch_step", "sampler", "sigmas", "latent")
_OF_A_BRANCH = ("checkpoints", "variation")


class _Record:
    """One for each node of each workflow. A prompt from the API has no workflow, no panel and so no record."""

    def __init__(self, hidden: Any, node_id: str) -> None:
        workflow = ((hidden.extra_pnginfo or {}).get("workflow") or {}).get("id")
        self._graph, self._node_id = hidden.dynprompt, node_id
        self._file = cache_folder() / "searches" / f"{short_hash(workflow, node_id)}.json" if workflow else None

    def _read(self) -> dict[str, Any]:
        with suppress(VigorError):  # It is only a cache.
            return (self._file and _FORMAT.read(self._file)) or {}
        return {}

    def _write(self, **record: Any) -> None:
        if self._file:
            _FORMAT.write(self._file, **record)
            mark_used(self._file)

    def _recipe(self, inputs: Any) -> str:
        return short_hash(graph_inputs(self._graph, self._node_id, inputs))


class ShownPreviews(_Record):
    """Of Search, or of Search: Score. Keep picks among them by number."""

    @property
    def _current(self) -> str:
        node = self._graph.get_node(self._node_id)
        return self._recipe(node["inputs"] if node["class_type"] == "VigorSearch" else ["beam"])

    def add(self, beam: Beam) -> None:
        recipes = [*self._read().get("recipes", []), self._current][-_RUNS_REMEMBERED:]
        self._write(recipes=recipes, seed=beam.tree[0].seeds[0] if beam.tree else beam.paths[0].seeds[0])

    def check_pick(self) -> None:
        record = self._read()
        if self._current not in record.get("recipes", [self._current]):
            raise VigorError(
                "Its pick is from previews that this run would not make, since the seed or an earlier node has "
                f"changed. Undo that: they came from seed {record['seed']}, with control after generate on fixed. "
                "Or set pick to 0, and run to see new previews."
            )


class ShownDrafts(_Record):
    """Of Search Drafts, whose panel picks by writing a seed path."""

    def keep(self, panel: dict[str, Any]) -> None:
        self._write(take=self._recipe(_OF_A_TAKE), branch=self._recipe(_OF_A_BRANCH), panel=panel)

    def panel_with(self, seed_path: str) -> dict[str, Any] | None:
        """The panel in which this seed path was picked, if it was."""
        record = self._read()
        if not any(each["seed_path"] == seed_path for each in record.get("panel", {}).get("candidates", [])):
            return None
        branches = " " in seed_path
        if record["take"] != self._recipe(_OF_A_TAKE) or (branches and record["branch"] != self._recipe(_OF_A_BRANCH)):
            raise VigorError(
                "The prompt, model or sampling has changed since you picked this draft, so it would become another "
                "video. Undo the change, or clear seed_path to search again. To try one seed with the new settings, "
                "enter it as seed and set seeds to 1."
            )
        return record["panel"]
