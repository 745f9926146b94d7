"""What a search node's panel has shown, so that a pick gives the clip that was picked."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from ...vigor_core.search.beam import Beam
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.files import short_hash
from ...vigor_core.util.records import Format
from ..host.cache import cache_folder, mark_used
from ..host.graph import graph_inputs

_FORMAT = Format(1)
_RUNS_REMEMBERED, _PANELS_REMEMBERED = 50, 8
_LAST_WRITTEN: dict[str, Path] = {}
"""By node id. A copy of a workflow gets its panel from ComfyUI's cache, so its node has not run and has no record."""
_OF_A_TAKE = ("guider", "low_noise_guider", "switch_step", "sampler", "sigmas", "latent")


class _Record:
    """One for each node of each workflow. A prompt from the API has no workflow, no panel and so no record."""

    def __init__(self, hidden: Any, node_id: str) -> None:
        workflow = ((hidden.extra_pnginfo or {}).get("workflow") or {}).get("id")
        self._graph, self._node_id = hidden.dynprompt, node_id
        self._file = cache_folder() / "searches" / f"{short_hash(workflow, node_id)}.json" if workflow else None

    def _read(self) -> dict[str, Any]:
        with suppress(VigorError):  # It is only a cache.
            if self._file:
                return _FORMAT.read(self._file) or _FORMAT.read(_LAST_WRITTEN.get(self._node_id, self._file)) or {}
        return {}

    def _write(self, **record: Any) -> None:
        if self._file:
            _FORMAT.write(self._file, **record)
            mark_used(self._file)
            _LAST_WRITTEN[self._node_id] = self._file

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
                "Its pick is from previews that this run would not make, since the seed, an earlier pick or another "
                f"node before it has changed. Set this pick to 0 and run to see new previews, or undo the change: they "
                f"came from seed {record['seed']}."
            )


class ShownDrafts(_Record):
    """Of Search Drafts, whose panel picks by writing a seed path."""

    def save(self, panel: dict[str, Any]) -> None:
        """Under what decides its videos. ComfyUI's cache can bring back the panel of an earlier run, so a few stay."""
        take, runs = self._recipe(_OF_A_TAKE), self._read().get("runs", [])
        others = [run for run in runs if run["take"] != take][-_PANELS_REMEMBERED:]
        self._write(runs=[*others, {"take": take, "panel": panel}])

    def panel_with(self, seed_path: str) -> tuple[dict[str, Any] | None, bool]:
        """The panel in which this seed path was picked, if it was, and whether this run would make that video."""
        runs, take = self._read().get("runs", []), self._recipe(_OF_A_TAKE)
        showing = [run for run in runs if any(each["seed_path"] == seed_path for each in run["panel"]["candidates"])]
        same = [run for run in showing if run["take"] == take]
        return ((same or showing)[-1]["panel"], bool(same)) if showing else (None, True)
