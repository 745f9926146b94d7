"""What each node in a chain of causal search steps does, and a rehearsal of the chain before any of it is run."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...vigor_core.reward.models import as_reward_model
from ...vigor_core.search import steps
from ...vigor_core.search.beam import Beam
from ...vigor_core.search.methods import search
from ...vigor_core.search.rehearsal import IdleScorer, idle
from ...vigor_core.search.scoring import WindowScorer
from ...vigor_core.util.errors import VigorError
from ...vigor_core.util.progress import Progress, silent
from ..host.graph import is_wire, running_nodes
from .shown import ShownPreviews


@dataclass(frozen=True)
class StepContext:
    scorer: Callable[[int], WindowScorer]
    """For a window."""
    progress: Progress = silent
    watch: steps.Watcher | None = None


def _search(beam: Beam, context: StepContext, window: int, good_enough: float, **settings: Any) -> Beam:
    scorer, enough = context.scorer(window), good_enough or None
    return search(beam, scorer, **settings, good_enough=enough, progress=context.progress, watch=context.watch)


STEPS: dict[str, Callable[..., Beam]] = {
    "VigorSearchBranch": lambda beam, context, children, blocks: steps.branch(beam, children, blocks, context.progress),
    "VigorSearchScore": lambda beam, context, window: steps.score(
        beam, context.scorer(window), context.progress, context.watch
    ),
    "VigorSearchKeep": lambda beam, context, paths, pick: (
        steps.pick(beam, pick - 1) if pick else steps.keep(beam, paths)
    ),
    "VigorSearchRewind": lambda beam, context, keep_blocks, attempt: steps.rewind(beam, keep_blocks, attempt),
    "VigorSearch": _search,
    "VigorSearchFinish": lambda beam, context, fps=None: steps.finish(beam, context.progress),
}
"""By node id. Each takes a beam, the context and the node's widgets."""
SHOW_PREVIEWS = ("VigorSearchScore", "VigorSearch")


def rehearse(hidden: Any, beam: Beam, widgets: dict[str, Any]) -> None:
    """Raises what the running node, or a search node after it, would raise only after hours of work."""
    nodes, followers = running_nodes(hidden.dynprompt), defaultdict(list)
    for node_id, node in nodes.items():
        if node["class_type"] in STEPS and is_wire(wire := node["inputs"].get("beam")):
            followers[wire[0]].append(node_id)
    context = StepContext(partial(IdleScorer, as_reward_model(None)))

    waiting: list[tuple[str, Beam, dict[str, Any], str | None]] = [(hidden.unique_id, idle(beam), widgets, None)]
    while waiting:
        node_id, beam, widgets, previews_at = waiting.pop()
        node = hidden.dynprompt.get_node(node_id)
        try:
            if widgets.get("pick") and previews_at:
                ShownPreviews(hidden, previews_at).check_pick()
            beam = STEPS[node["class_type"]](beam, context, **widgets)
        except VigorError as error:
            if node_id == hidden.unique_id:
                raise
            title = node.get("_meta", {}).get("title", node["class_type"])
            raise VigorError(f"A later node, '{title}' (#{node_id}), cannot run. {error}") from error
        previews_at = node_id if node["class_type"] in SHOW_PREVIEWS else previews_at
        for follower in followers[node_id]:
            own = {
                name: value for name, value in nodes[follower]["inputs"].items() if name not in ("beam", "reward_model")
            }
            if not any(map(is_wire, own.values())):  # A wired value is not known yet.
                waiting.append((follower, beam, own, previews_at))
