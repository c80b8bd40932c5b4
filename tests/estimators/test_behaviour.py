import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_s_curve
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold

from mgbdt import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor
from tests.data import PRESETS, classes, numbers

every_preset = pytest.mark.parametrize("preset", [*PRESETS, "trees"])
TREES = {"kind": "trees", "width": 4}


@every_preset
def test_a_preset_separates_circles(preset):
    X, y = make_circles(900, noise=0.05, factor=0.5, random_state=0)
    model = MGBDTClassifier(preset, epochs=25, random_state=0).fit(X[:600], y[:600])
    assert model.score(X[600:], y[600:]) > 0.97


@every_preset
def test_a_preset_fits_many_targets_of_different_sizes(preset):
    X, y = numbers(700)
    Y = np.c_[y, 1e4 * X[:, 2] + 1e7]
    predictions = MGBDTRegressor(preset, epochs=30, random_state=0).fit(X[:500], Y[:500]).predict(X)
    assert (np.mean((predictions - Y)[500:] ** 2, axis=0) < 0.2 * Y.var(axis=0)).all()


@pytest.mark.parametrize(
    ("layers", "strategy"),
    [
        ([TREES, TREES, "trees"], "target_propagation"),
        ([TREES, TREES, "linear"], "difference_target_propagation"),
        ([TREES, {**TREES, "inverse": "ridge"}, "linear"], "target_propagation"),
        (
            [TREES, {"kind": "linear", "width": 4, "inverse": "ridge"}, "linear"],
            "target_propagation",
        ),
        ([{"kind": "linear", "width": 4}, "trees"], "target_propagation"),
        (
            [TREES, {"kind": "residual_trees", "width": 4}, "linear"],
            {"kind": "target_propagation", "inverse": "identity"},
        ),
        ([TREES, {"kind": "linear", "width": 4}, "linear"], "gradient"),
        (["trees"], "gradient"),
        (["linear"], "gradient"),
    ],
)
def test_layers_inverses_and_strategies_combine(layers, strategy):
    X, y = classes(600)
    model = MGBDTClassifier(spec={"layers": layers, "strategy": strategy}, random_state=0)
    assert model.fit(X[:400], y[:400]).score(X[400:], y[400:]) > 0.8


@every_preset
def test_the_seed_alone_decides_the_model(preset, tmp_path):
    X, y = classes(6000, columns=40)
    files = []
    for n_jobs, seed in ((1, 0), (3, 0), (1, 1)):
        model = MGBDTClassifier(preset, epochs=2, n_jobs=n_jobs, random_state=seed).fit(X, y)
        model.set_params(n_jobs=1, random_state=None).save(tmp_path / "model")
        files.append((tmp_path / "model").read_bytes())
    assert files[0] == files[1] != files[2]


def test_early_stopping_keeps_the_best_epoch():
    X, y = numbers(300, noise=2)
    model = MGBDTRegressor("paper", hidden=(4,), epochs=99, early_stopping=5, random_state=0)
    model.fit(X[:200], y[:200], eval_set=(X[200:], y[200:]))
    losses = model.history_["valid"]
    assert model.best_epoch_ == np.argmin(losses) + 1 == len(losses) - 5
    shift = model.model_.finishers[1].shift * y[:200].std()  # Totals are balanced after training.
    error = np.mean((model.predict(X[200:]) - shift - y[200:]) ** 2)
    assert_allclose(error / y[:200].var() / 2, min(losses), rtol=1e-4)


def test_the_paper_preset_runs_every_epoch_on_every_row():
    X, y = numbers(200, noise=2)
    model = MGBDTRegressor("paper", hidden=(3,), random_state=0).fit(X, y)
    watched = MGBDTRegressor(**model.get_params()).fit(X, y, eval_set=[(X[:50], -y[:50])])
    assert [len(losses) for losses in watched.history_.values()] == [50, 50]
    assert_array_equal(model.predict(X), watched.predict(X))
    error = np.mean((model.predict(X) - y) ** 2)
    assert_allclose(error / y.var() / 2, model.history_["train"][-1], rtol=1e-4)


def test_a_callback_sees_each_epoch_and_can_end_the_fit():
    seen = []

    def watch(epoch):
        seen.append(epoch.losses["train"])
        return epoch.number == 3

    model = MGBDTClassifier("paper").fit(*classes(100), callbacks=[watch])
    assert seen == model.history_["train"]
    assert len(seen) == 3


def test_transform_reaches_every_layer():
    X, y = classes(100)
    model = MGBDTClassifier("paper", hidden=(5, 4), epochs=2).fit(X, y)
    assert [model.layer_outputs(X, layer).shape[1] for layer in (0, 1, 2, -1, None)] == [
        5,
        4,
        3,
        3,
        4,
    ]
    assert_array_equal(model.layer_outputs(X, -1).argmax(axis=1), model.predict(X))
    assert model.set_output(transform="pandas").transform(X).columns[0] == "mgbdtclassifier0"


@every_preset
def test_weights_decide_between_conflicting_rows(preset):
    X = np.random.default_rng(0).integers(2, size=(400, 1))
    y, weights = np.tile([0.0, 10.0], 200), np.tile([1e-3, 9e-3], 200)
    model = MGBDTRegressor(preset, random_state=0).fit(X, y, sample_weight=weights)
    assert_allclose(model.predict([[0], [1]]), 9, atol=0.6)


@every_preset
def test_rows_of_zero_weight_have_no_say(preset):
    X, y = numbers(200)
    spoilt = np.append(y[:150], np.full(50, 1e6))
    model = MGBDTRegressor(preset, epochs=3, random_state=0)
    weighted = model.fit(X, spoilt, sample_weight=np.arange(200) < 150).predict(X)
    assert_allclose(weighted, model.fit(X[:150], y[:150]).predict(X), atol=1e-4)


@pytest.mark.parametrize("cv", [4, GroupKFold(4)])
def test_groups_keep_validation_honest(cv):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 8)
    X = random.normal(size=(60, 3))[groups] + 1e-3 * random.normal(size=(480, 3))
    y = random.normal(size=60)[groups]
    model = MGBDTRegressor("residual", cv=cv, epochs=30, random_state=0)
    assert min(model.fit(X, y, groups=groups).history_["valid"]) > 0.2
    by_row = KFold(4, shuffle=True, random_state=0)
    assert min(model.set_params(cv=by_row).fit(X, y).history_["valid"]) < 0.1


def test_grid_search_and_pickle_keep_a_backends_settings():
    grid = {"backend": [{"kind": "native", "sketch": 1}], "hidden": [(4,), (4, 4)]}
    X, y = classes(120)
    best = GridSearchCV(MGBDTClassifier("residual", epochs=2), grid, cv=2).fit(X, y).best_estimator_
    copy = pickle.loads(pickle.dumps(best))
    assert copy.spec_.layers[0].backend.sketch == 1
    assert_array_equal(copy.predict_proba(X), best.predict_proba(X))


def test_a_progress_bar_shows_on_a_terminal_once_a_fit_is_slow(capsys, monkeypatch):
    model = MGBDTClassifier("paper", epochs=3)
    monkeypatch.setattr("mgbdt.training.progress.QUIET_SECONDS", 0)
    model.fit(*classes(50))
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    model.fit(*classes(50))
    assert "left" in capsys.readouterr().err


def test_the_papers_autoencoder_rebuilds_an_s_curve():
    X = make_s_curve(1500, random_state=0)[0]
    model = MGBDTAutoencoder("paper", random_state=0).fit(X[:1200])
    codes = model.transform(X[1200:])
    assert codes.shape == (300, 5)
    assert np.mean((model.inverse_transform(codes) - X[1200:]) ** 2) < 0.04 * X.var(axis=0).mean()


def test_an_autoencoder_names_the_odd_column_and_rebuilds_frames():
    random = np.random.default_rng(0)
    size = random.uniform(0, 3, 600)
    frame = pd.DataFrame(
        {
            "size": size,
            "price": 1e6 * size,
            "band": np.array(["low", "mid", "top"])[size.astype(int)],
        }
    )
    frame.loc[::20, "price"] = np.nan
    model = MGBDTAutoencoder(random_state=0).fit(frame)
    rebuilt = model.inverse_transform(model.transform(frame))
    assert (rebuilt["band"] == frame["band"]).mean() > 0.95
    odd = pd.DataFrame(
        {"size": [0.5, 0.5, 0.5], "price": [5e5, 9e6, 5e5], "band": ["low", "low", "?"]}
    )
    usual, dear, unseen = model.reconstruction_error(odd)
    assert dear.argmax() == 1
    assert unseen[2] > 1 > 10 * usual.sum()
    assert model.score_samples(odd)[1:].max() < np.quantile(model.score_samples(frame), 0.01)
