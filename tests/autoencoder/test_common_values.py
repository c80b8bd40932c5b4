"""Many identical rows, or many zeros in a column, make no other row look odd."""

import numpy as np
import pytest

import mgbdt

N_ROWS = 1000


def fit(X):
    model = mgbdt.MGBDTAutoencoder(hidden=(2,), epochs=3, random_state=0, n_jobs=1)
    return model.fit(X)


def with_zeros(share, mean=0):
    train, new = np.random.default_rng(0).normal(mean, size=(2, N_ROWS, 6))
    train[: round(share * N_ROWS)] = 0
    return train, new


def assert_only_a_wrong_cell_is_blamed(model, new, wrong):
    assert model.blame(new).cells.any(axis=1).mean() < 0.01
    assert model.blame(np.where(np.arange(6) == 1, wrong, new[:50])).cells[:, 1].all()


@pytest.mark.parametrize(("share", "mean"), [(0.4, 5), (0.7, 0), (0.7, 5)])
def test_rows_of_zeros(share, mean):
    train, new = with_zeros(share, mean)
    model = fit(train)
    assert_only_a_wrong_cell_is_blamed(model, new, mean + 12)
    assert np.mean(model.predict(new) < 0) < 0.11
    assert abs(np.median(model.score_samples(new))) < 0.3
    assert model.predict(train[:1]) == 1
    assert not model.blame(train[:1]).cells.any()


def test_a_table_that_is_nearly_all_zeros():
    train, new = with_zeros(0.95, 5)
    model = fit(train)
    assert_only_a_wrong_cell_is_blamed(model, new, 17)
    assert np.flatnonzero(model.predict(train) < 0).size == 3  # Of the 50 other rows.


def test_rows_that_are_almost_zeros():
    train, new = with_zeros(0.7)
    train += np.random.default_rng(1).normal(0, 1e-3, train.shape)
    assert_only_a_wrong_cell_is_blamed(fit(train), new, 12)


@pytest.mark.parametrize("share", [0.7, 0.97])
def test_columns_that_are_mostly_zeros(share):
    random = np.random.default_rng(0)
    amounts = random.exponential(size=(2, N_ROWS, 6))
    train, new = amounts * (random.random(amounts.shape) > share)
    assert_only_a_wrong_cell_is_blamed(fit(train), new, 40)


def test_a_minority_is_not_blamed_for_its_category():
    train, new = with_zeros(0)
    train[:, 0] = new[:, 0] = np.arange(N_ROWS) % 40 == 0
    model = mgbdt.MGBDTAutoencoder(categorical=[0], epochs=3, random_state=0, n_jobs=1)
    assert_only_a_wrong_cell_is_blamed(model.fit(train), new, 12)


def test_wrong_cells_in_training_are_still_blamed():
    train = with_zeros(0.7)[0]
    train[-4:, 1] = 15
    assert np.argwhere(fit(train).blame(train).cells).tolist() == [[r, 1] for r in range(996, 1000)]
