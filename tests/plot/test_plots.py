import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import pdist
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor

import mgbdt
from mgbdt import plot
from mgbdt.errors import DataError, PluginError, SpecError
from mgbdt.plot.canvas import sample_rows
from tests.data import classes, numbers

pytest.importorskip("matplotlib").use("Agg")
plt = pytest.importorskip("matplotlib.pyplot")

X, y = numbers(120)
LABELS = np.array(["$5 to $^", "_b", "c"])[classes(120)[1]]
SMALL = {"epochs": 5, "cv": 2, "random_state": 0}


@pytest.fixture(autouse=True)
def rendered():
    """Some faults show only when a figure is drawn."""
    yield
    for number in plt.get_fignums():
        plt.figure(number).draw_without_rendering()
    plt.close("all")


@pytest.fixture(scope="module")
def chain():
    return mgbdt.MGBDTClassifier("paper", hidden=(5, 2), **SMALL).fit(X, LABELS)


@pytest.fixture(scope="module")
def hybrid():
    return mgbdt.MGBDTRegressor(**SMALL).fit(X, y)


def points(ax, number=0):
    return np.asarray(ax.collections[number].get_offsets())


def curves(ax):
    return {line.get_label(): line.get_ydata() for line in ax.lines}


def test_learning_curves_are_the_history(chain, hybrid):
    ax = plt.subplot()
    assert plot.learning_curves(chain, ax=ax) is ax
    assert_array_equal(curves(ax)["training"], chain.history_["train"])
    drawn = curves(plot.learning_curves(hybrid))
    assert len(drawn) == 2 * len(hybrid.spec_.branches)
    assert_array_equal(drawn["dense, validation"], hybrid.history_["dense/valid"])


def test_each_layer_is_projected_and_coloured_by_its_own_rows(chain):
    axes, (rows, labels) = plot.layers(chain, X, LABELS), sample_rows(X, LABELS)
    assert [ax.get_title() for ax in axes] == [
        "input (4 wide)",
        "layer 0 (5 wide)",
        "layer 1 (2 wide)",
    ]
    projected = PCA(2).fit_transform(chain.layer_outputs(rows, 0))
    assert_allclose(pdist(points(axes[1])), pdist(projected), atol=1e-4)
    assert_array_equal(points(axes[2]), chain.layer_outputs(rows, 1))
    assert_array_equal(labels, np.unique(LABELS)[rows[:, :3].argmax(axis=1)])
    colours = map(tuple, axes[2].collections[0].get_facecolors())
    assert len(set(zip(labels, colours, strict=True))) == len(axes[2].get_legend().texts) == 3


def test_numbers_colour_a_hybrids_scores_despite_gaps(hybrid):
    gappy = np.where(np.eye(120, 4), [np.nan, np.inf, 9999, 0], X)
    axes = plot.layers(hybrid, gappy, y)
    assert np.isfinite(points(axes[0])).all()
    assert_array_equal(axes[1].collections[0].get_array(), sample_rows(X, y)[1])
    assert points(plot.representation(hybrid, X, layer=-1)).shape == (120, 2)


def test_tsne_and_few_or_many_rows(chain):
    assert points(plot.representation(chain, X[:20], layer=0, method="tsne")).shape == (20, 2)
    assert len(points(plot.representation(chain, X[:1], layer=0))) == 1
    assert len(points(plot.representation(chain, np.tile(X, (30, 1))))) == 2000


def test_reconstructions_are_in_the_tables_units():
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(120) % 9, "D")
    frame = pd.DataFrame({"x": 1e9 + y, "kind": LABELS, "day": days, "flag": y > 0})
    frame.loc[0] = pd.Series({"x": np.nan, "kind": None, "day": pd.NaT, "flag": True})
    model = mgbdt.MGBDTAutoencoder(hidden=(4,), **SMALL).fit(frame)
    axes, rows = plot.reconstructions(model, frame), sample_rows(frame)[0].dropna()
    rebuilt = model.inverse_transform(model.transform(rows))
    assert_allclose(points(axes[0]), np.column_stack([rows["x"], rebuilt["x"]]), 0, 1e-4)
    rightly = (rows["kind"] == rebuilt["kind"].to_numpy()).groupby(rows["kind"]).mean()
    assert_allclose(sorted(bar.get_width() for bar in axes[1].patches), sorted(rightly))
    assert [ax.get_title() for ax in plot.reconstructions(model, frame, ["day", 0])] == ["day", "x"]
    with pytest.raises(DataError, match="'dya'"):
        plot.reconstructions(model, frame, ["dya"])


def test_survival_curves_for_rows_and_for_groups():
    model = mgbdt.CensoredRegressor(RandomForestRegressor(5), cv=2).fit(X, np.exp(y))
    times = [0.5, 1, 2]
    expected = model.predict_survival(X, times)
    assert_allclose(curves(plot.survival_curves(model, X[:3], times))["row 2"], expected[2])
    grouped = curves(plot.survival_curves(model, X, times, labels=X[:, 1] > 0))
    assert_allclose(grouped["True"], expected[X[:, 1] > 0].mean(axis=0))
    whole = plot.survival_curves(model, X[:1]).lines[0].get_ydata()
    assert whole[[0, -1]] == pytest.approx([1, 0.05], abs=0.01)


def test_corrections_show_labels_or_leaves():
    wrong = np.where(np.arange(120) == 7, 20, y)
    forest = RandomForestRegressor(10, random_state=0).fit(X, wrong)
    model = mgbdt.regularize(forest, X, wrong, "label_noise")
    ax = plot.corrections(model)
    assert_array_equal(points(ax)[:, 1], model.solution_.delta_y)
    assert ax.texts[0].get_text() == "7"
    bounded = mgbdt.regularize(forest, X, wrong, {"kind": "bounds", "upper": 1})
    assert_array_equal(points(plot.corrections(bounded))[:, 1], bounded.solution_.delta_z)


def test_the_largest_importance_is_on_top(hybrid):
    ax, shares = plot.importances(hybrid, top=2), hybrid.feature_importances_
    assert [bar.get_width() for bar in ax.patches] == sorted(shares)[-2:]
    assert ax.get_yticklabels()[-1].get_text() == f"x{shares.argmax()}"


def test_bad_arguments_are_named(chain):
    with pytest.raises(SpecError, match="needs 3 axes, not 2"):
        plot.layers(chain, X, axes=plt.subplots(2)[1])
    with pytest.raises(DataError, match="each of 120 rows"):
        plot.layers(chain, X, y[:5])
    with pytest.raises(SpecError, match="'umap'"):
        plot.representation(chain, X, method="umap")


def test_a_missing_matplotlib_gives_the_install_command(chain, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "matplotlib", None)
        with pytest.raises(PluginError, match="pip install matplotlib"):
            plot.learning_curves(chain)
