import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.datasets import make_friedman1, make_moons, make_swiss_roll
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.utils.estimator_checks import parametrize_with_checks

import mgbdt
from mgbdt.convex.graphs import neighbour_graph
from mgbdt.errors import DataError, ModelFileError, SpecError
from mgbdt.semi_supervised import SemiSupervisedClassifier, SemiSupervisedRegressor
from mgbdt.storage.archive import write_archive
from mgbdt.storage.saveable import dump_model
from mgbdt_plugins.regularizers.label_spreading import clearly_gains
from mgbdt_plugins.regularizers.semi_supervised import differences

ROLL, ANGLE = make_swiss_roll(2000, random_state=0)
HIDDEN = np.where(np.arange(1500) < 60, ANGLE[:1500], np.nan)


def quick(kind=SemiSupervisedRegressor, **params):
    trees = ExtraTreesRegressor(15, min_samples_leaf=2)
    return kind(**{"ensemble": trees, "random_state": 0, **params})


def error(model, unit=1.0):
    return np.sqrt(np.mean((model.predict(ROLL[1500:]) / unit - ANGLE[1500:]) ** 2))


@pytest.fixture(scope="module")
def fitted():
    return SemiSupervisedRegressor(n_jobs=1, random_state=0).fit(ROLL[:1500], HIDDEN)


def test_a_manifold_is_followed(fitted):
    assert fitted.used_unlabelled_
    assert error(fitted) < 0.3 * error(SemiSupervisedRegressor().fit(ROLL[:60], ANGLE[:60]))
    assert fitted.score(ROLL[:1500], HIDDEN) > 0.99


def test_threads_and_saving_change_nothing(fitted, tmp_path):
    SemiSupervisedRegressor(n_jobs=4, random_state=0).fit(ROLL[:1500], HIDDEN).save(tmp_path / "m")
    np.testing.assert_array_equal(mgbdt.load(tmp_path / "m").predict(ROLL), fitted.predict(ROLL))


def test_a_damaged_file_is_refused(fitted, tmp_path):
    contents = dump_model(fitted)
    contents["state"]["coding"] |= {"centre": np.zeros(2), "spread": np.ones(2)}
    contents["state"]["coding"]["limits"] = [[0, 0], [1, 1]]
    write_archive(tmp_path / "m", contents)
    with pytest.raises(ModelFileError, match="doesn't match"):
        mgbdt.load(tmp_path / "m")


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_targets_units_dont_matter(unit):
    assert error(quick().fit(ROLL[:1500], HIDDEN * unit), unit) < 0.5


def test_a_useless_graph_leaves_the_supervised_model():
    X, y = make_friedman1(600, random_state=0)
    graph = neighbour_graph(np.random.default_rng(0).random((600, 2)), 5)
    model = quick().fit(X, np.where(np.arange(600) < 100, y, np.nan), graph=graph)
    assert not model.used_unlabelled_
    assert model.score(X[100:], y[100:]) == pytest.approx(
        quick().fit(X[:100], y[:100]).score(X[100:], y[100:]), abs=0.03
    )


@pytest.mark.parametrize(
    "params", [{"form": "published"}, {"ensemble": GradientBoostingRegressor(n_estimators=40)}]
)
def test_other_forms_and_ensembles_use_the_graph(params):
    model = quick(**params).fit(ROLL[:1500], HIDDEN)
    assert error(model) < 0.8 * error(quick(ensemble=model.ensemble).fit(ROLL[:60], ANGLE[:60]))


@pytest.mark.parametrize(("n_wrong", "is_chosen"), [(1, False), (3, True)])
def test_mending_a_few_gross_mistakes_counts(n_wrong, is_chosen):
    before = 25.0 * (np.arange(20) < n_wrong)
    assert clearly_gains(before, 1e-3 * before) == is_chosen


def test_the_users_graph_is_followed():
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(600))
    y, chain = np.floor(12 * x) % 2, np.diff(np.floor(12 * x)) == 0
    hidden = np.where(np.arange(600) % 12 == 0, y, np.nan)
    graph = sparse.diags_array(1.0 * chain, offsets=1, shape=(600, 600))
    model = quick().fit(x[:, None], hidden, graph=graph)
    assert model.used_unlabelled_
    alone = quick().fit(x[::12, None], y[::12])
    assert 1 - model.score(x[:, None], y) < (1 - alone.score(x[:, None], y)) / 2


def test_a_solver_changes_no_model():
    usual, exact = (
        quick(form="published", solver=solver).fit(ROLL[:300], HIDDEN[:300]).predict(ROLL[1500:])
        for solver in ("auto", "clarabel")
    )
    assert abs(usual - exact).max() < 0.005 * ANGLE.std()


def test_a_cluster_without_labels_gets_the_supervised_prediction():
    island = np.random.default_rng(0).normal([40, 10, 0], [1, 4, 3], (100, 3))
    model = quick().fit(np.vstack([ROLL[:1500], island]), np.r_[HIDDEN, np.full(100, np.nan)])
    assert model.used_unlabelled_
    alone = quick().fit(ROLL[:60], ANGLE[:60]).predict(island)
    assert abs(model.predict(island) - alone).mean() < 0.3


def test_duplicate_rows_are_solved():
    assert error(quick().fit(np.tile(ROLL[:1500], (2, 1)), np.tile(HIDDEN, 2))) < 1
    model = quick(form="published").fit(np.ones((40, 2)), [1, 3] + [np.nan] * 38)
    assert model.predict([[1, 1]]) == pytest.approx(2)


@pytest.mark.parametrize(
    ("names", "gap"),
    [([100, 109], -1), (["no", "yes"], None), ([False, True], pd.NA), (["no", "yes"], "NA")],
)
def test_the_classifier_gives_back_its_labels(names, gap):
    X, y = make_moons(800, noise=0.05, random_state=0)
    labels = np.array(names)[y]
    hidden = np.array([*labels[:20].tolist(), *[gap] * 780], dtype=object)
    model = quick(SemiSupervisedClassifier).fit(X, hidden)
    assert model.classes_.tolist() == names
    assert np.mean(model.predict(X) == labels) > 0.99
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


def test_masked_labels_are_unlabelled():
    mask = np.arange(1500) >= 60
    model = quick().fit(ROLL[:1500], np.ma.array(np.where(mask, 999, ANGLE[:1500]), mask=mask))
    assert error(model) < 0.5
    labels = np.ma.array(np.where(mask, 7, ANGLE[:1500] > 9), mask=mask)[:200]
    assert quick(SemiSupervisedClassifier).fit(ROLL[:200], labels).classes_.tolist() == [0, 1]


def test_a_named_backend_grows_the_trees(monkeypatch):
    native, calls = mgbdt.registry.find("backends", "native"), []
    boost = native.boost
    monkeypatch.setattr(native, "boost", lambda *args: calls.append(1) or boost(*args))
    model = SemiSupervisedRegressor(backend="native", cv=3, random_state=0).fit(ROLL[:1500], HIDDEN)
    assert calls
    assert error(model) < 1


def test_differences_square_to_the_laplacian():
    graph = neighbour_graph(ROLL[:50], 3) * 2.5
    B = differences(graph).matrix
    np.testing.assert_allclose((B.T @ B).toarray(), sparse.csgraph.laplacian(graph).toarray())
    assert ((graph > 0).sum(axis=1) >= 3).all()


def test_bad_input_is_named():
    X = ROLL[:20]
    with pytest.raises(DataError, match="no label"):
        quick().fit(X, np.full(20, np.nan))
    with pytest.raises(DataError, match="0 and 1"):
        quick(SemiSupervisedClassifier).fit(X, [-1, 1] * 10)
    with pytest.raises(DataError, match="shape"):
        quick().fit(X, ANGLE[:20], graph=np.eye(5))
    with pytest.raises(SpecError, match="MGBDT"):
        quick(space="representation").fit(ROLL[:1500], HIDDEN)
    with pytest.raises(SpecError, match="class_weight"):
        SemiSupervisedClassifier(mgbdt.MGBDTClassifier(class_weight="balanced")).fit(X, [0, 1] * 10)
    with pytest.raises(SpecError, match="neighbours"):
        mgbdt.from_config({"estimator": "semi_supervised_regressor", "neighbours": 0})


@parametrize_with_checks(
    [quick(), quick(SemiSupervisedClassifier)],
    expected_failed_checks=lambda _: {"check_classifiers_classes": "It uses -1 as a class."},
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)
