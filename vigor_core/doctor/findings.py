"""The doctor's findings, and their text."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby


@dataclass(frozen=True)
class Finding:
    section: str
    text: str
    problem: bool = False


def report_text(findings: Sequence[Finding], order: Sequence[str], finished: bool = True) -> str:
    """The problems, and then the rest by section."""
    problems = [f"- {each.text}" for each in findings if each.problem]
    opening = ["Problems", *problems] if problems else ["No problems found." if finished else "No problems so far."]
    others = sorted((each for each in findings if not each.problem), key=lambda each: order.index(each.section))
    sections = (
        [title, *(f"- {each.text}" for each in own)] for title, own in groupby(others, lambda each: each.section)
    )
    return "\n\n".join("\n".join(lines) for lines in (opening, *sections))
