"""Which scores order the clips of a shot or a store."""

import re
from dataclasses import dataclass

from ..reward.protocol import RewardModel
from ..reward.rules import RULES

_RULES = re.compile(r"; rules (\d+)")


@dataclass(frozen=True)
class Ranking:
    name: str
    """What users call it."""
    model: str
    """The reward model and its settings, in words."""
    fingerprint: str | None = None
    """The reward model's. None for scores that are attached to their clips: those of a data set, or of format 1."""

    @classmethod
    def by(cls, model: RewardModel, name: str = "") -> "Ranking":
        return cls(name or model.name.partition(";")[0], model.name, model.fingerprint)

    @property
    def has_older_rules(self) -> bool:
        return "careful ranking" in self.model and RULES not in self.model

    def is_older_than(self, other: "Ranking") -> bool:
        """Whether the other has the same settings, under newer rules."""
        return _without_rules(self.model) == _without_rules(other.model) and _rules(self.model) < _rules(other.model)

    def is_succeeded_by(self, model: RewardModel) -> bool:
        """Whether an earlier release made it with the settings that this model has."""
        earlier = self.fingerprint is None or self.model != model.name
        return earlier and _without_rules(self.model) == _without_rules(model.name)


def _rules(model: str) -> int:
    return int(found[1]) if (found := _RULES.search(model)) else 1


def _without_rules(model: str) -> str:
    return _RULES.sub("", model)
