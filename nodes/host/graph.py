"""Read the graph that is running, ComfyUI's `dynprompt`."""

from collections.abc import Iterable
from functools import cache
from typing import Any

from nodes import NODE_CLASS_MAPPINGS  # type: ignore[attr-defined, unused-ignore]

from ...vigor_core.util.files import short_hash


def node_types() -> set[str]:
    return set(NODE_CLASS_MAPPINGS)


def is_wire(given: Any) -> bool:
    return isinstance(given, list) and len(given) == 2 and isinstance(given[0], str)


def graph_inputs(graph: Any, node_id: str, inputs: Iterable[str]) -> dict[str, Any]:
    """A node's values, with a hash of all that leads to it in place of each wire."""

    def value(given: Any) -> Any:
        return [node(given[0]), given[1]] if is_wire(given) else given

    @cache
    def node(node_id: str) -> str:
        found = graph.get_node(node_id)
        return short_hash(found["class_type"], {name: value(given) for name, given in found["inputs"].items()})

    own = graph.get_node(node_id)["inputs"]
    return {name: value(own.get(name)) for name in inputs}


def running_nodes(graph: Any) -> dict[str, dict[str, Any]]:
    """By id, those that lead to an output node. A prompt also holds any that are left dangling."""
    nodes = {node_id: graph.get_node(node_id) for node_id in graph.all_node_ids()}
    waiting = [
        key for key, node in nodes.items() if getattr(NODE_CLASS_MAPPINGS[node["class_type"]], "OUTPUT_NODE", False)
    ]
    found: dict[str, dict[str, Any]] = {}
    while waiting:
        if (node_id := waiting.pop()) not in found and node_id in nodes:
            found[node_id] = nodes[node_id]
            waiting += [given[0] for given in nodes[node_id]["inputs"].values() if is_wire(given)]
    return found
