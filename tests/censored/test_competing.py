import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mgbdt
from mgbdt.censored import (
    CensoredRegressor,
    CompetingRisks,
    concordance_index,
    from_causes,
    from_survival,
    incidence_brier_score,
)
from mgbdt.errors import DataError, ModelFileError
from mgbdt.storage.archive import write_archive
from mgbdt.storage.saveable import dump_model

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2000, 3))
RATES = np.exp(0.7 * X[:, :2]) * [0.3, 0.1]
# Evenly spread draws keep the sample's own error from using up the tolerance.
WHEN, WHY = (RNG.permutation(np.arange(0.5, 2000) / 2000) for _ in range(2))
LIVES, WATCHED = np.ceil(-np.log(WHEN) / RATES.sum(axis=1)), RNG.integers(1, 9, 2000)
CAUSES = np.where(RATES[:, 0] / RATES.sum(axis=1) > WHY, 1, 5)
Y = from_causes(np.minimum(LIVES, WATCHED), CAUSES * (LIVES <= WATCHED))


@pytest.fixture(scope="module")
def model():
    return CompetingRisks(random_state=0).fit(X[:1500], Y[:1500])


def test_incidences_are_the_true_ones(model):
    times, total = np.array([1, 3, 6]), RATES[1500:].sum(axis=1)[:, None, None]
    truth = RATES[1500:, :, None] / total * -np.expm1(-total * times)
    errors = model.predict_incidence(X[1500:], times) - truth
    assert model.causes_.tolist() == [1, 5]
    assert abs(errors.mean(axis=0)).max() < 0.03
    assert errors.std() < 0.05
    assert -0.17 < model.score(X[1500:], Y[1500:]) < 0  # Without features it is -0.183.


def test_incidences_rise_and_sum_to_one_with_survival(model):
    times = np.linspace(-1, 8, 40)
    incidence = model.predict_incidence(X[:50], times)
    assert_allclose(incidence.sum(axis=1) + model.predict_survival(X[:50], times), 1)
    assert (np.diff(incidence) >= -1e-12).all()
    assert_array_equal(incidence[:, :, 0], 0)


def test_incidences_are_unknown_past_a_short_follow_up():
    y = from_causes(LIVES.clip(max=2), CAUSES * (LIVES <= 2))[:200]
    found = CompetingRisks(cv=2, random_state=0).fit(X[:200], y).predict_incidence(X[:2], [2, 3])
    assert_array_equal(np.isnan(found), [[[False, True]] * 2] * 2)


def test_saving_and_damage(model, tmp_path):
    model.save(tmp_path / "m")
    found = mgbdt.load(tmp_path / "m").predict_incidence(X[:9], 3)
    assert_array_equal(found, model.predict_incidence(X[:9], 3))
    contents = dump_model(model)
    contents["state"]["causes"] = np.array([1, 2, 3])
    write_archive(tmp_path / "m", contents)
    with pytest.raises(ModelFileError, match="damaged"):
        mgbdt.load(tmp_path / "m")


@pytest.mark.parametrize("n_rows", [1, 4])
def test_tiny_samples(n_rows):
    y = from_causes([1, 2, 2, 3], [2, 1, 0, 1], entry=[0, 0.5, 0, 1])[:n_rows]
    fitted = CompetingRisks(random_state=0).fit(X[:n_rows], y)
    total = fitted.predict_incidence(X[:3], 1).sum(axis=1) + fitted.predict_survival(X[:3], 1)
    assert_allclose(total, 1)


def test_the_brier_score_by_hand():
    y, chances = from_causes([1, 2, 3, 4], [1, 0, 2, 1]), np.full((4, 2, 2), 0.25)
    first = (9 / 16 + 3 / 16) / 4 + (9 / 16 + 3 / 16) / 4
    second = 4 / 16 / 4 + (1 / 16 + 1.5 * 9 / 16 + 1.5 / 16) / 4
    assert incidence_brier_score(y, chances, [1.5, 3.5]) == pytest.approx((first + second) / 4)


def test_concordance_compares_only_rows_at_risk():
    time, event, predicted = [1, 3, 4], [1, 1, 1], [9, 1, 2]
    assert concordance_index(from_survival(time, event), predicted) == pytest.approx(1 / 3)
    assert concordance_index(from_survival(time, event, [0, 1, 2]), predicted) == 1


def test_bad_targets_are_named():
    with pytest.raises(DataError, match="whole number"):
        from_causes([1, 2], ["relapse", "death"])
    with pytest.raises(DataError, match="whole number"):
        from_causes([1, 2], [0.5, 1])
    with pytest.raises(DataError, match="from_causes"):
        CompetingRisks().fit(X, LIVES)
    with pytest.raises(DataError, match="CompetingRisks"):
        CensoredRegressor().fit(X[:50], Y[:50])


def test_the_calibration_plot_compares_with_aalen_and_johansen(model):
    axes = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    mgbdt.plot.survival_calibration(model, X[1500:], Y[1500:], 1, n_groups=1, ax=axes)
    for line, cause in zip(axes.lines[:2], model.causes_, strict=True):
        predicted, observed = line.get_xydata()[0]
        assert observed == pytest.approx(
            np.mean((Y["cause"] == cause)[1500:] & (LIVES == 1)[1500:])
        )
        assert predicted == pytest.approx(observed, abs=0.04)
