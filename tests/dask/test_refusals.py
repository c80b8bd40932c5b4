import numpy as np
import pytest

from mgbdt import MGBDTClassifier, MGBDTRegressor, Related
from mgbdt.errors import ClusterError, DataError, DivergenceError, SpecError
from tests.dask.tables import SMALL, array, assert_idle, numbers

pytestmark = pytest.mark.dask

X, Y = numbers()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"spec": {"layers": ["dense"], "strategy": "gradient"}}, "'dense' can't train on a Dask"),
        ({"backend": "xgboost"}, "'xgboost' can't .* backends: native"),
        ({"spec": {"layers": [{"kind": "trees", "backend": "lightgbm"}]}}, "'lightgbm' can't"),
        ({"related": {"log": Related([{"x0": 1}], "x0")}}, "takes no related="),
        ({"bagged": True}, "one chain of layers"),
        ({"cv": [([0], [1])]}, "cv must be a number"),
    ],
)
def test_a_model_that_cant_be_sharded_is_refused_before_any_work(client, options, message):
    unreadable = array(X, 300).map_blocks(lambda _: 1 / 0, meta=X[:0])
    with pytest.raises(SpecError, match=message):
        MGBDTRegressor(**options).fit(unreadable, Y)


def test_offsets_times_metrics_and_several_labels_are_refused_by_name():
    table = array(X, 300)
    with pytest.raises(SpecError, match="takes no offset"):
        MGBDTRegressor().fit(table, Y, offset=Y)
    with pytest.raises(SpecError, match="takes no offset"):
        MGBDTRegressor(**SMALL).fit(X, Y, offset=Y).predict(table, offset=0)
    with pytest.raises(SpecError, match="takes no time="):
        MGBDTRegressor(time=0).fit(table, Y)
    with pytest.raises(SpecError, match="takes no eval_metric"):
        MGBDTRegressor(eval_metric="r2").fit(table, Y)
    for labels in (X[:, :2] > 0, array(X[:, :2] > 0, 300)):
        with pytest.raises(SpecError, match="multi-label"):
            MGBDTClassifier().fit(table, labels)


def test_a_fit_needs_a_client():
    with pytest.raises(ClusterError, match=r"distributed\.Client"):
        MGBDTRegressor().fit(array(X, 300), Y)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"y": Y[1:]}, "X has 900 and y has 899"),
        ({"y": None}, "requires y"),
        ({"y": np.where(np.arange(900) == 700, np.nan, Y)}, r"(?s)position 100.*from row 600"),
        ({"sample_weight": np.zeros(900)}, "Every sample weight is zero"),
        ({"sample_weight": -np.ones(900)}, "not negative"),
        ({"groups": np.zeros(900)}, "one group"),
        ({"X": array(X, 300)[:0], "y": Y[:0]}, "0 sample"),
        ({"X": array(Y, 300)}, "2D table"),
    ],
)
def test_bad_rows_are_named(client, given, message):
    with pytest.raises(DataError, match=message):
        MGBDTRegressor(**SMALL).fit(**{"X": array(X, 300), "y": Y} | given)


def test_an_error_on_one_worker_ends_the_fit_on_all(client):
    with pytest.raises(DataError, match="label 7 is not among"):
        MGBDTClassifier(**SMALL).fit(array(X, 450), (Y > 0) * 1, eval_set=(X[:1], [7]))
    with pytest.raises(DivergenceError):
        MGBDTRegressor(**SMALL, head_rate=1e6).fit(array(X, 450), Y)
    assert_idle(client)
