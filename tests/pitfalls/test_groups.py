"""Which rows the inner folds keep together."""

import numpy as np
import pytest

import mgbdt
from mgbdt.data.copies import find_copies
from mgbdt.data.tables import Schema
from mgbdt.runtime import Key
from mgbdt.subjects.finding import find_subjects


@pytest.mark.parametrize("jitter", [0, 1e-3])
@pytest.mark.parametrize("n_copied", [5, 200, 2000])
@pytest.mark.parametrize("n_columns", [6, 30])
def test_copies_stay_together_however_few_they_are(n_columns, n_copied, jitter):
    random = np.random.default_rng(0)
    rows = np.append(np.arange(2000), np.arange(n_copied))
    X = random.normal(size=(2000, n_columns))[rows]
    X += jitter * random.normal(size=X.shape)
    groups = find_copies(X.astype(np.float32), Key(0))
    assert np.mean(groups[:n_copied] == groups[2000:]) > 0.85
    assert len(np.unique(groups)) > 1700


def test_rows_that_recur_by_nature_go_their_own_ways():
    random = np.random.default_rng(0)
    X = random.integers(3, size=(3000, 3)).astype(np.float32)
    assert find_subjects(X, Schema.infer(X), X.sum(axis=1), False, Key(0)) is None


def test_a_class_that_forms_one_cluster_is_no_group():
    random = np.random.default_rng(0)
    y = np.arange(60).repeat(10)
    X = 30 * random.normal(size=(60, 8))[y] + random.normal(size=(600, 8))
    assert find_subjects(X.astype(np.float32), Schema.infer(X), y, True, Key(0)) is None


def test_a_handful_of_copies_does_not_make_a_model_memorise_its_rows():
    random = np.random.default_rng(0)
    rows = np.append(np.arange(6000), np.arange(50))
    X, y = random.normal(size=(6000, 5))[rows], random.normal(size=6000)[rows]
    assert mgbdt.MGBDTRegressor("fast", random_state=0).fit(X, y).score(X, y) < 0.2
