import numpy as np
import pytest
from scipy import stats
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mgbdt import censored, regularize
from mgbdt.data.marginal import distribution
from mgbdt.errors import DataError

INF = np.inf


def test_concordance_equals_counting_every_pair():
    rng = np.random.default_rng(0)
    lower, predicted = rng.integers(3, 12, (2, 200)).astype(float)
    upper, weights = lower + rng.choice([0, 0, 2, INF], 200), rng.random(200)
    upper[::9], lower[::9] = lower[::9].copy(), -INF
    exact = lower == upper
    touching = (upper[:, None] == lower) & ~exact
    pairs = ((upper[:, None] < lower) | touching) * np.outer(weights, weights)
    agreed = (predicted[:, None] < predicted) + (predicted[:, None] == predicted) / 2
    found = censored.concordance_index(np.c_[lower, upper], predicted, weights)
    assert found == pytest.approx((pairs * agreed).sum() / pairs.sum())


def test_one_sided_error():
    y = [[3, 3], [5, INF], [5, INF], [-INF, 4], [6, 8]]
    assert censored.one_sided_mae(y, [4, 9, 3, 7, 7]) == pytest.approx(6 / 5)


def test_brier_score_by_hand():
    y, curves = censored.from_survival([1, 2, 3, 4], [1, 0, 1, 1]), np.full((4, 2), 0.25)
    early, late = (1 / 16 + 3 * 9 / 16) / 4, (1 / 16 + 1.5 / 16 + 1.5 * 9 / 16) / 4
    assert censored.integrated_brier_score(y, curves, [1.5, 3.5]) == pytest.approx(
        (early + late) / 2
    )


def test_the_distribution_is_kaplan_and_meiers(lives):
    y = lives.y[:200]
    edges, below = distribution(y, np.ones(200))
    reference = stats.ecdf(stats.CensoredData.right_censored(y[:, 0], np.isinf(y[:, 1])))
    np.testing.assert_allclose(below, reference.cdf.evaluate(edges), atol=1e-3)


def test_scorers_work_in_a_grid_search(lives):
    model = censored.CensoredRegressor(ExtraTreesRegressor(5), cv=2, random_state=0)
    scoring = {
        "c": censored.concordance_scorer,
        "mae": censored.neg_mae_scorer,
        "brier": censored.neg_brier_scorer,
    }
    grid = {"censoredregressor__ensemble__min_samples_leaf": [10]}
    pipeline = make_pipeline(StandardScaler(), model)
    search = GridSearchCV(pipeline, grid, scoring=scoring, refit=False, cv=2, error_score="raise")
    results = search.fit(lives.X[:400], lives.y[:400]).cv_results_
    assert results["mean_test_c"][0] > 0.75
    assert -3 < results["mean_test_mae"][0] < 0
    assert -0.12 < results["mean_test_brier"][0] < 0


def test_helpers_make_bounds():
    np.testing.assert_array_equal(censored.from_survival([0, 2], [True, False]), [[0, 0], [2, INF]])
    found = censored.from_cap([0, 3, 9], lower=0, upper=[5, 5, 7])
    np.testing.assert_array_equal(found, [[-INF, 0], [3, 3], [7, INF]])


@pytest.mark.parametrize("event", [[1, 2], [1, np.nan], ["dead", "alive"], [1]])
def test_unclear_events_are_refused(event):
    with pytest.raises(DataError, match="event"):
        censored.from_survival([1, 2], event)


@pytest.mark.parametrize(
    "y", [censored.from_survival([2, 3], [1, 0], [1, 1]), censored.from_causes([2, 3], [1, 2])]
)
def test_a_correction_refuses_entry_times_and_causes(y):
    trees = ExtraTreesRegressor(2).fit([[0], [1]], [2, 3])
    with pytest.raises(DataError, match="entry times or causes"):
        regularize(trees, [[0], [1]], y, "tobit")
