import pytest
from hypothesis import given
from hypothesis import strategies as st

from vigor_core import VigorError
from vigor_core.search.budgets import plans


def test_a_budget_of_four_is_the_papers():
    found = [(plan.method, plan.paths, plan.children) for plan in plans("Beam; sos sop,", " 4,4, 1")]
    assert found == [(None, 1, 1), ("sop", 1, 4), ("sos", 4, 1), ("beam", 2, 2)]


def test_a_beam_of_prime_budget_is_search_on_path():
    assert [plan.simplest.label for plan in plans("beam", "3 4")[1:]] == ["sop, budget 3", "beam, budget 4"]


@given(st.integers(2, 16), st.integers(2, 50))
def test_drafts_stay_within_their_budget(budget, steps):
    drafts = plans("drafts", str(budget), causal=False)[1].for_drafts(steps, None)
    assert drafts.cost <= budget * steps
    assert drafts.seeds >= budget - 1


@given(st.integers(2, 256))
def test_every_plan_spends_its_whole_budget(budget):
    assert [plan.paths * plan.children for plan in plans("sos sop beam", str(budget))] == [1, budget, budget, budget]


@pytest.mark.parametrize(
    ("methods", "budgets"), [("", "4"), ("best", "4"), ("sos", "0"), ("sos", "2.5"), ("sos", "999")]
)
def test_a_bad_list_is_refused(methods, budgets):
    with pytest.raises(VigorError, match="List"):
        plans(methods, budgets)
