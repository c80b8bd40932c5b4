"""A corrected model explains itself, solves no more than it must, and saves no label."""

import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import logit

import mgbdt
from mgbdt import regularize
from mgbdt.leaves.boxes import Geometry
from tests.convex.libraries import GROUPS, TARGETS, X, fitted, least_rise

Y = TARGETS["numbers"]
TREES = {"layers": [{"kind": "trees", "max_depth": 3}], "strategy": "gradient", "epochs": 3}


def listed(model, values, path):
    """How many of the values the model's file spells out."""
    model.save(path)
    with zipfile.ZipFile(path) as archive:
        content = b"".join(map(archive.read, archive.namelist()))
    return sum(v.tobytes() in content or repr(float(v)).encode() in content for v in values)


@pytest.mark.parametrize("task", ["numbers", "counts", "binary", "classes"])
def test_explanations_add_up_to_the_corrected_output(task, tmp_path):
    fixed = regularize(fitted("histogram", task), X, TARGETS[task], "balance", groups=GROUPS)
    fixed.save(tmp_path / "m")
    found, rows = mgbdt.load(tmp_path / "m").explain(X[:3]), X[:3]
    totals = found.base_values + found.values.sum(axis=1)
    if task == "classes":
        totals = np.exp(totals) / np.exp(totals).sum(axis=1, keepdims=True)
    expected = getattr(fixed, "predict_proba", fixed.predict)(rows)
    assert_allclose(totals, logit(expected[:, 1]) if task == "binary" else expected, atol=1e-4)
    assert abs(found.values[:, 0]).mean() > abs(found.values[:, 3]).mean()


def test_one_total_shifts_a_monotone_model_without_pairing_its_leaves(monkeypatch):
    model = mgbdt.MGBDTRegressor(spec=TREES, monotone_constraints={0: 1}, n_jobs=1).fit(X, Y)
    monkeypatch.delattr(Geometry, "neighbours")
    fixed = regularize(model, X, Y + 1, "balance")
    assert_allclose(fixed.predict(X) - model.predict(X), 1 + np.mean(Y - model.predict(X)), 1e-4)
    assert least_rise(fixed, 0) >= 0
    found = fixed.explain(X[:3])
    assert_allclose(found.base_values + found.values.sum(axis=1), fixed.predict(X[:3]), atol=1e-4)


def test_a_file_holds_no_change_to_a_label(tmp_path):
    fixed = regularize(fitted("forest", "numbers"), X, Y)
    changes = fixed.solution_.delta_y[fixed.solution_.delta_y != 0]
    assert len(changes) > 300
    assert not listed(fixed, changes, tmp_path / "m")


def test_a_file_names_no_small_group(tmp_path):
    groups = np.where(np.arange(400) == 7, "ada@example.org", GROUPS)
    fixed = regularize(fitted("histogram", "numbers"), X, Y, "balance", groups=groups)
    assert not listed(fixed, Y[7:8], tmp_path / "m")
    names = [each.quantity for each in mgbdt.load(tmp_path / "m").report_.constraints]
    assert names == ["mean of north", "mean of south"]
    assert len(fixed.report_.constraints) == 3


def test_a_censored_file_holds_quantiles_and_no_list_of_labels(tmp_path):
    model = mgbdt.CensoredRegressor(fitted("forest", "numbers"), cv=2, n_jobs=1).fit(X[:, :3], Y)
    assert not np.isin(model.unique_times_, Y).any()
    assert listed(model, Y, tmp_path / "m") < 50


@pytest.mark.parametrize("n_labelled", [8, 400])
def test_no_semi_supervised_leaf_stands_for_one_row(n_labelled):
    hidden = np.where(np.arange(400) < n_labelled, Y, np.nan)
    model = mgbdt.SemiSupervisedRegressor(random_state=0, n_jobs=1).fit(X, hidden)
    forest = model._model.forest
    assert np.bincount((forest.apply(model._read(X)) + forest.leaf_offsets[:-1]).ravel()).min() >= 5
