"""A category type that has an order keeps it."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import mgbdt
from mgbdt.errors import DataError


def in_pandas(sizes, order, x):
    return pd.DataFrame({"size": pd.Categorical(sizes, order, ordered=True), "x": x})


def in_polars(sizes, order, x):
    return pl.DataFrame({"size": pl.Series(list(sizes), dtype=pl.Enum(order)), "x": x})


def in_arrow(sizes, order, x):
    return pa.Table.from_pandas(in_pandas(sizes, order, x))


LIBRARIES = pytest.mark.parametrize("table", [in_pandas, in_polars, in_arrow])
SIZES = ["XS", "S", "M", "L", "XL", "XXL"]


def sales():
    """No row has M, three have XL, and the target dips at L."""
    random = np.random.default_rng(0)
    places = np.append(random.choice([0, 1, 3, 5], 200), [4] * 3)
    x = random.normal(size=len(places))
    return np.array(SIZES)[places].tolist(), x, places - 4 * (places == 3) + x


@pytest.mark.parametrize(("table", "sign"), [(in_pandas, 1), (in_polars, -1), (in_arrow, 1)])
def test_a_constraint_holds_in_the_types_order(table, sign, tmp_path):
    sizes, x, y = sales()
    model = mgbdt.MGBDTRegressor("fast", monotone_constraints={"size": sign}, n_jobs=1)
    model.fit(table(sizes, SIZES, x), sign * y).save(tmp_path / "model.mgbdt")
    grid = pd.DataFrame({"size": SIZES * 9, "x": np.linspace(-2, 2, 9).repeat(len(SIZES))})
    predictions = mgbdt.load(tmp_path / "model.mgbdt").predict(grid)
    steps = sign * np.diff(predictions.reshape(9, -1))
    assert steps.min() >= 0
    assert steps.sum(axis=1).min() > 3

    runtime = pytest.importorskip("onnxruntime")
    session = runtime.InferenceSession(mgbdt.to_onnx(model).SerializeToString())
    inputs = {"size": grid["size"].to_numpy(object), "x": grid["x"].to_numpy()}
    assert_allclose(session.run(None, inputs)[0].ravel(), predictions, atol=1e-4)


@pytest.mark.parametrize(
    "unordered",
    [
        lambda sizes: pd.DataFrame({"size": pd.Categorical(sizes)}),
        lambda sizes: pl.DataFrame({"size": pl.Series(sizes, dtype=pl.Categorical)}),
        lambda sizes: pa.table({"size": pa.array(sizes).dictionary_encode()}),
    ],
)
def test_a_category_without_an_order_is_refused(unordered):
    sizes, _, y = sales()
    with pytest.raises(DataError, match="has no order"):
        mgbdt.MGBDTRegressor(monotone_constraints={"size": 1}).fit(unordered(sizes), y)


@LIBRARIES
def test_imputing_keeps_trainings_order_in_a_batch_that_lacks_some_sizes(table):
    places = np.arange(120) % 3
    training = table(np.array(["S", "M", "L"])[places].tolist(), ["S", "M", "L"], places * 1.0)
    imputer = mgbdt.MGBDTImputer(n_jobs=1, random_state=0).fit(training)
    filled = imputer.transform(table(["L", None, None], ["L"], [2.0, 0.0, 1.0]))
    sizes = (filled if isinstance(filled, pd.DataFrame) else filled.to_pandas())["size"]
    assert sizes.tolist() == ["L", "S", "M"]
    assert sizes.cat.ordered
    assert sizes.cat.categories.tolist() == ["S", "M", "L"]
