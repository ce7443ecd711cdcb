"""The limits are lowered, so that a small table takes the paths of a large one."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import mutatis
from mutatis import transport
from mutatis.auditing import individual_fairness, shortcuts, situation
from mutatis.counterfactuals import NearestCounterfactuals, guesses, row_maps
from mutatis.errors import InputError
from mutatis.learning import design
from mutatis.tables import limits, population


@pytest.fixture
def shrink(monkeypatch):
    def lower_the_limits():
        monkeypatch.setattr(population, "EXACT_ROWS", 100)
        monkeypatch.setattr(population, "EXACT_PAIRS", 1000)
        in_blocks = partial(transport.solve_in_blocks, block_size=100)
        monkeypatch.setattr(transport, "solve_in_blocks", in_blocks)
        monkeypatch.setattr(shortcuts, "Boxes", partial(shortcuts.Boxes, size=60))
        monkeypatch.setattr(design, "_MOST_HELD", 0)
        for module in situation, shortcuts:
            monkeypatch.setattr(module, "SITUATION_SAMPLE", 200)
        for module in situation, individual_fairness:
            monkeypatch.setattr(module, "_BATCH", 170)
        monkeypatch.setattr(guesses, "_BATCH_ROWS", 1000)
        monkeypatch.setattr(row_maps, "_BATCH_CELLS", 2000)
        monkeypatch.setattr("mutatis.counterfactuals.transport._MOST_STORED_CELLS", 0)

    return lower_the_limits


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    is_b = np.arange(900) >= 400
    table = pd.DataFrame(rng.normal(size=(900, 3)) + 0.5 * is_b[:, None], columns=list("uvw"))
    table["kind"] = np.where(rng.random(900) < 0.3 + 0.3 * is_b, "x", "y")
    return table.assign(g=np.where(is_b, "b", "a"), y=table.u + table.v + (table.kind == "x"))


def audit(table, **options):
    return mutatis.audit(table, group="g", outcome="y", threshold=1.0, **options)


def test_shortcuts_are_stated_and_leave_the_estimates_as_they_are(table, shrink):
    exact = audit(table)
    shrink()
    large = audit(table)
    assert exact.to_dict()["shortcuts"] is None
    assert "blocks" not in repr(exact)
    taken = {"blocks": 8, "overlap_in_blocks": True, "situation_sample": 200}
    assert large.to_dict()["shortcuts"] == taken | {"sample": None}
    assert "within 8 blocks" in " ".join(repr(large).split())
    assert "within 8 blocks" in large.to_html()

    same = ["counterfactual_outcome", "flip", "row_agrees"]
    pd.testing.assert_frame_equal(large.people[same], exact.people[same])
    pd.testing.assert_frame_equal(large.counterfactual_rows("b"), exact.counterfactual_rows("b"))
    pd.testing.assert_frame_equal(large.similar_pairs, exact.similar_pairs)
    assert len(exact.similar_pairs) > 10
    assert large.findings.lipschitz == exact.findings.lipschitz
    assert (large.people.comparable == exact.people.comparable).mean() > 0.97


def test_a_large_audit_does_not_depend_on_the_order_of_rows(table, shrink):
    shrink()
    assert audit(table).to_dict() == audit(table.sample(frac=1, random_state=0)).to_dict()


@pytest.mark.parametrize("kind", ["TransportCounterfactuals", "ReferenceCounterfactuals"])
def test_a_coupling_in_blocks_has_both_marginals_and_is_symmetric(table, shrink, kind):
    shrink()
    model = getattr(mutatis, kind)(group="g", ignore="y").fit(table)
    coupling = model.coupling("a", "b").toarray()
    assert model.blocks_ > 1
    np.testing.assert_allclose(coupling.sum(axis=1), 1 / 400)
    np.testing.assert_allclose(coupling.sum(axis=0), 1 / 500)
    np.testing.assert_allclose(model.coupling("b", "a").toarray().T, coupling, atol=1e-15)


def test_a_large_table_of_few_distinct_rows_stays_exact(table, shrink):
    shrink()
    assert audit(pd.concat([table[390:410]] * 20)).findings.shortcuts is None


@pytest.mark.parametrize("settings", [{}, {"learner": "kernel"}, {"penalty": "hinge"}])
def test_a_fit_in_batches_gives_the_same_model(table, shrink, settings):
    model, y = mutatis.FairClassifier(group="g", **settings), table.pop("y") > 1
    whole = model.fit(table, y).predict_proba(table)
    shrink()
    np.testing.assert_allclose(model.fit(table, y).predict_proba(table), whole, atol=1e-7)
    assert model.blocks_ == 0
    assert model.set_params(pairs="plan").fit(table, y).blocks_ == 8


def test_work_that_would_not_fit_in_memory_is_refused_before_any_map(table, monkeypatch):
    monkeypatch.setattr(limits, "MOST_CELLS", 5000)
    monkeypatch.setattr(row_maps.RowMap, "__init__", None)
    table["g"] = np.arange(len(table)) % 3
    with pytest.raises(InputError, match="1,800 x 4 numbers, over the limit of 5,000"):
        audit(table)
    with pytest.raises(InputError, match="2,700 x 4 numbers"):
        mutatis.FairRegressor(group="g").fit(table.drop(columns="y"), table.y)


def test_an_audit_looks_for_each_comparisons_pairs_once(table):
    asked = []

    class Counting(NearestCounterfactuals):
        def member_worlds(self, group, target):
            asked.append(super().member_worlds(group, target))
            return asked[-1]

    audit(table, method=Counting(group="g"))
    assert [worlds is asked[0] for worlds in asked] == [True, True, False, False]
