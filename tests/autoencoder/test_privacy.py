"""By default, neither a file, a pickle nor an ONNX graph holds a training row."""

import pickle

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import mgbdt
from tests.states import arrays_in

QUICK = {"epochs": 1, "random_state": 0, "n_jobs": 1}
RANDOM = np.random.default_rng(0)
PEOPLE = RANDOM.normal(size=(120, 8)).astype(np.float32)
VISITS = np.repeat(PEOPLE, 6, axis=0)
NOISE = RANDOM.normal(size=VISITS.shape)


def kept_rows(model):
    """The neighbours, in the table's own units."""
    filler = model._filler if isinstance(model, mgbdt.MGBDTImputer) else model._detector.filler
    return filler.coding.scaling.decode(filler.neighbours.rows)


def least_distance(rows, people):
    """The largest difference in a cell, for the pair in which that is least."""
    return cdist(rows, people, "chebyshev").min()


@pytest.mark.parametrize("kind", [mgbdt.MGBDTImputer, mgbdt.MGBDTAutoencoder])
def test_a_file_and_a_pickle_hold_no_row(kind, tmp_path):
    model = kind(**QUICK).fit(PEOPLE)
    model.impute(np.where(np.eye(120, 8), np.nan, PEOPLE))
    model.save(tmp_path / "model.mgbdt")
    saved = mgbdt.load(tmp_path / "model.mgbdt")._state()
    tables = [each for each in arrays_in(saved) if each.shape[1:] == (8,)]
    standard = (PEOPLE - PEOPLE.mean(axis=0)) / PEOPLE.std(axis=0)
    assert least_distance(np.nan_to_num(np.vstack(tables)), np.vstack([PEOPLE, standard])) > 0.1
    pickled = pickle.dumps(model)
    assert not any(row.tobytes() in pickled for row in PEOPLE)


def test_an_onnx_graph_holds_no_row():
    onnx = pytest.importorskip("onnx")
    from mgbdt.onnx import to_onnx

    model = mgbdt.MGBDTAutoencoder(**QUICK).fit(PEOPLE)
    detector = model._detector
    constants = map(onnx.numpy_helper.to_array, to_onnx(model).graph.initializer)
    tables = np.vstack([each for each in constants if each.shape[1:] == (8,)])
    rows = detector.filler.coding.scaling.decode(tables / detector.stretch)
    assert least_distance(rows, kept_rows(model)) < 1e-5
    assert least_distance(rows, PEOPLE) > 0.1


@pytest.mark.parametrize(
    ("X", "given"),
    [
        (VISITS, {}),
        (VISITS + 0.01 * NOISE, {}),
        (np.where(NOISE > 1, np.nan, VISITS), {}),
        (np.column_stack([VISITS, NOISE[:, 0]]), {}),
        (VISITS + 0.1 * NOISE, {"groups": np.arange(len(VISITS)) // 6}),
        (PEOPLE, {"sample_weight": np.where(np.arange(120) % 10, 1, 1000)}),
    ],
    ids=["copies", "near copies", "copies with gaps", "one column varies", "groups", "weights"],
)
def test_no_mean_is_one_person(X, given):
    means = kept_rows(mgbdt.MGBDTImputer(**QUICK).fit(X, **given))
    assert len(means) >= 20
    assert least_distance(means[:, :8], PEOPLE) > 0.1


@pytest.mark.parametrize("others", [0, np.nan])
def test_a_cell_that_few_rows_have_cannot_be_read_off_a_mean(others):
    amounts = np.full(120, float(others))
    amounts[:3] = 1234, 2345, 9876
    means = kept_rows(mgbdt.MGBDTImputer(**QUICK).fit(np.column_stack([PEOPLE, amounts])))[:, 8:]
    assert least_distance(np.vstack([means, 5 * means]), amounts[:3, None]) > 10


def test_no_mean_of_whole_numbers_is_a_row_by_chance():
    X = np.random.default_rng(0).integers(5, size=(400, 4))
    assert least_distance(kept_rows(mgbdt.MGBDTImputer(**QUICK).fit(X)), X) > 1e-3


def test_the_limits_of_a_fill_are_not_the_largest_row():
    X = np.vstack([PEOPLE, np.full((6, 8), 6.0)])
    assert least_distance(mgbdt.MGBDTImputer(**QUICK).fit(X)._filler.limits, X) > 1


def test_rows_are_kept_on_request():
    rows = kept_rows(mgbdt.MGBDTImputer(stored_rows=50, **QUICK).fit(PEOPLE))
    assert len(rows) == 50
    assert cdist(rows, PEOPLE).min(axis=1).max() < 1e-5
