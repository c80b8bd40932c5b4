"""`exposure=`: the prediction is a learned rate times a column of X."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.inspection import partial_dependence, permutation_importance
from sklearn.metrics import make_scorer, mean_absolute_error
from sklearn.model_selection import GridSearchCV

import mgbdt
from mgbdt import MGBDTRegressor
from mgbdt.errors import DataError, SpecError

pd = pytest.importorskip("pandas")


def policies(n_rows, seed):
    """A table, and counts at a yearly rate of 10, or of 30 for the young."""
    random = np.random.default_rng(seed)
    size, young = random.normal(size=n_rows), 1.0 * (random.random(n_rows) < 0.5)
    # Exposure goes with size, which a fit that ignored it would learn.
    years = np.exp(size.clip(-2, 2) + random.normal(size=n_rows) / 2)
    table = pd.DataFrame({"size": size, "years": years, "young": young})
    return table, random.poisson((10 + 20 * young) * years)


(X, COUNTS), (NEW, NEW_COUNTS) = policies(1500, 0), policies(4500, 1)


def regressor(preset="fast", **settings):
    usual = {"exposure": "years", "random_state": 0, "n_jobs": 1}
    return MGBDTRegressor(preset, **usual | settings)


@pytest.fixture(scope="module", params=["squared", "poisson"])
def model(request):
    return regressor(loss=request.param, cv=2).fit(X, COUNTS)


@pytest.mark.parametrize(
    ("preset", "loss"), [("fast", "poisson"), ("fast", "tweedie"), ("residual", "gamma")]
)
def test_under_a_log_link_it_is_the_offset_of_its_log(preset, loss):
    y, others, offset = COUNTS + 1, X.drop(columns="years"), np.log(X["years"])
    model = regressor(preset, loss=loss, epochs=6).fit(X, y)
    same = regressor(preset, loss=loss, epochs=6, exposure=None).fit(others, y, offset=offset)
    assert_allclose(model.predict(X), same.predict(others, offset=offset), rtol=1e-4)


def test_the_rate_is_learned_and_totals_balance(model):
    rates = model.predict(NEW.assign(years=1))
    assert np.abs(rates / (10 + 20 * NEW["young"]) - 1).mean() < 0.06
    assert_allclose(model.predict(NEW), rates * NEW["years"])
    assert model.predict(X).sum() == pytest.approx(COUNTS.sum(), rel=1e-4)
    assert model.score(NEW, NEW_COUNTS) > 0.95
    assert model.feature_importances_[1] == 0


def test_a_position_serves_for_arrays_sparse_matrices_and_several_targets():
    y, weights = np.column_stack([COUNTS, -COUNTS]), 1.0 + np.arange(len(X)) % 3
    model = regressor(exposure=-2, epochs=5).fit(sparse.csr_array(X.to_numpy()), y, weights)
    assert_allclose(weights @ model.predict(X.to_numpy()), weights @ y, rtol=1e-4)
    assert model.predict_interval(X.to_numpy()).shape == (1500, 2, 2)


def test_searches_and_inspection_need_no_routing(model):
    search = GridSearchCV(
        regressor(loss="poisson"), {"epochs": [1, 20]}, scoring="neg_mean_poisson_deviance", cv=2
    )
    assert search.fit(X[:400], COUNTS[:400]).best_params_ == {"epochs": 20}
    assert -2 < search.best_score_ < -0.8
    drops = permutation_importance(model, X, COUNTS, n_repeats=1, random_state=0).importances_mean
    assert drops[0] < 0.01 < drops[2]
    curve = partial_dependence(model, X, ["young"])["average"][0]
    assert_allclose(curve / X["years"].mean(), [10, 30], rtol=0.06)


def test_intervals_cover_short_and_long_exposures(model):
    lower, upper = model.predict_interval(NEW).T
    thirds = np.digitize(NEW["years"], NEW["years"].quantile([1 / 3, 2 / 3]))
    inside = (lower <= NEW_COUNTS) & (upper >= NEW_COUNTS)
    assert_allclose(np.bincount(thirds, inside) / np.bincount(thirds), 0.8, atol=0.05)
    assert_array_equal(model.predict_interval(NEW[-1:]), [[lower[-1], upper[-1]]])


@pytest.mark.parametrize("weights", [None, 1.0 + np.arange(500) % 3])
def test_an_eval_set_has_its_own_and_a_metric_sees_totals(weights):
    def miss(y, predicted, **given):
        assert bool(given) == (weights is not None)
        return mean_absolute_error(y, predicted, **given)

    model = regressor("residual", epochs=8, eval_metric=make_scorer(miss, greater_is_better=False))
    rows, y = NEW[:500], NEW_COUNTS[:500]
    model.fit(X[:500], COUNTS[:500], weights, eval_set=(rows[rows.columns[::-1]], y, weights))
    found = mean_absolute_error(y, model.predict(rows), sample_weight=weights)
    assert -max(model.history_["metric"]) == pytest.approx(found, rel=0.05)


@pytest.mark.parametrize("raw", [False, True])
def test_explanations_add_up_to_the_prediction(model, raw):
    found, wanted = model.explain(NEW[:5], raw=raw), model.predict(NEW[:5])
    wanted = np.log(wanted) if raw and model.loss == "poisson" else wanted
    assert_allclose(found.base_values + found.values.sum(axis=1), wanted, rtol=1e-4)
    assert not found.values[:, 1].any()


def test_a_correction_balances_totals_by_group(model):
    rows, y = NEW[:600].copy(), NEW_COUNTS[:600] * np.where(NEW["young"][:600], 2, 1)
    rows.loc[0, "years"] = y[0] = 0
    groups = rows["young"].astype(int)
    fixed = mgbdt.regularize(model, rows, y, "balance", groups=groups, n_jobs=1)
    assert_allclose(np.bincount(groups, fixed.predict(rows)), np.bincount(groups, y), rtol=2e-3)
    assert_allclose(fixed.model_.predict(rows), fixed.predict(rows), rtol=1e-4, atol=1e-9)


def test_bounds_limit_the_prediction_or_are_refused(model):
    bounds = {"kind": "bounds", "upper": 40}
    if model.loss == "poisson":
        assert mgbdt.regularize(model, X, COUNTS, bounds).predict(NEW).max() == 40
    else:
        with pytest.raises(SpecError, match="With an exposure, 'bounds'"):
            mgbdt.regularize(model, X, COUNTS, bounds)


def test_a_saved_model_keeps_its_exposure_without_scikit_learn(model, tmp_path):
    model.save(path := tmp_path / "model")
    assert_array_equal(mgbdt.load(path).predict_interval(X), model.predict_interval(X))
    row = {"size": 0, "years": 2.5, "young": 1}
    code = (
        f"import sys, mgbdt; print(mgbdt.load({str(path)!r}).predict({row})[0]);"
        "assert 'sklearn' not in sys.modules"
    )
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True).stdout
    assert float(found) == pytest.approx(2.5 * model.predict(row | {"years": 1})[0])


def test_onnx_reads_it_from_the_table(model):
    from tests.onnx_export.running import run

    assert_allclose(run(model, NEW)["prediction"], model.predict(NEW), rtol=1e-5)
    found = run(model, NEW[:3].assign(years=[0, -1, np.nan]))["prediction"]
    assert_array_equal(found, [0, np.nan, np.nan])


def test_a_config_names_it():
    config = {"estimator": "regressor", "exposure": "years"}
    assert mgbdt.from_config(config).exposure == "years"
    with pytest.raises(SpecError, match="exposure"):
        mgbdt.from_config(config | {"exposure": ["years"]})


@pytest.mark.parametrize("loss", ["squared", "gamma"])
def test_a_row_without_exposure_teaches_nothing_and_gets_zero(loss):
    is_empty = np.arange(len(X)) % 3 == 0
    rows, y = X.assign(years=X["years"] * ~is_empty), (COUNTS + 1) * ~is_empty
    model = regressor(loss=loss, epochs=5).fit(rows, y, eval_set=(rows, y))
    same = regressor(loss=loss, epochs=5).fit(X, COUNTS + 1, ~is_empty, (X, COUNTS + 1, ~is_empty))
    assert_allclose(model.predict(NEW), same.predict(NEW), rtol=1e-4)
    assert not model.predict(rows[is_empty]).any()
    assert not model.predict_interval(rows[is_empty]).any()
    with pytest.raises(DataError, match="exposure is 0 at position 0, but y is not"):
        model.fit(rows, y + 1)


@pytest.mark.parametrize(("value", "word"), [(-1, "-1"), (np.nan, "missing"), (np.inf, "inf")])
def test_a_bad_exposure_is_named(model, value, word):
    rows = X.assign(years=X["years"].mask(X.index == 7, value))
    for use in (model.predict, model.predict_interval, lambda X: regressor().fit(X, COUNTS)):
        with pytest.raises(DataError, match=f"column 'years', is {word} at position 7"):
            use(rows)


@pytest.mark.parametrize(
    ("settings", "given", "cause"),
    [
        ({"exposure": "year"}, {}, "Did you mean 'years'"),
        ({"exposure": X["years"]}, {}, "Put its values in X"),
        ({"categorical": ["years"]}, {}, "holds categories"),
        ({"monotone_constraints": {"years": -1}}, {}, "names the exposure"),
        ({}, {"offset": 0}, "an exposure or an offset"),
    ],
)
def test_what_cannot_go_with_it_is_named(settings, given, cause):
    with pytest.raises((DataError, SpecError), match=cause):
        regressor(**settings).fit(X, COUNTS, **given)


def test_a_warm_start_keeps_it():
    model = regressor("residual", epochs=2, warm_start=True).fit(X[:300], COUNTS[:300])
    model.set_params(epochs=4).fit(X[:300], COUNTS[:300])
    assert model.predict(X[:300]).sum() == pytest.approx(COUNTS[:300].sum(), rel=1e-4)
    with pytest.raises(SpecError, match="can't change the exposure"):
        model.set_params(exposure=None).fit(X[:300], COUNTS[:300])


def test_dask_predicts_with_it_and_refuses_to_fit(model):
    frame = pytest.importorskip("dask.dataframe").from_pandas(X, npartitions=2)
    assert_array_equal(model.predict(frame).compute(), model.predict(X))
    with pytest.raises(SpecError, match="Dask collection takes no exposure"):
        regressor().fit(frame, frame["young"])


@pytest.mark.parametrize("kind", [mgbdt.SemiSupervisedRegressor, mgbdt.CensoredRegressor])
@pytest.mark.parametrize("column", ["years", 0])
def test_an_inner_ensemble_refuses_an_exposure(kind, column):
    with pytest.raises(SpecError, match="An ensemble takes no exposure="):
        kind(MGBDTRegressor(exposure=column)).fit(*policies(50, 0))
