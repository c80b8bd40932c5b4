import numpy as np
import pytest
from numpy import inf, nan
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted

from mgbdt.data.tables import Schema, count_rows, take_rows
from mgbdt.errors import DataError, TooLargeError

VALUES = np.array([[1, 0], [0, 4], [5, 6]])
strict = pytest.mark.filterwarnings("error")


def read(X, **options):
    return Schema.infer(X, **options).read(X)


@strict
@pytest.mark.parametrize(
    "form",
    [
        *(lambda a, t=t: a.astype(t) for t in ("u1", "i8", "f2", "f4", ">f8", "g", "O", "U", "S")),
        np.ndarray.tolist,
        np.asfortranarray,
        np.ma.masked_array,
        sparse.coo_matrix,
        sparse.csc_array,
    ],
)
def test_every_form_of_array_reads_alike(form):
    X = form(VALUES)
    schema = Schema.infer(X)
    assert_array_equal(schema.read(X), np.float32(VALUES), strict=True)
    assert schema.read(X).flags.c_contiguous
    assert schema.names is None
    assert count_rows(X) == 3
    assert_array_equal(schema.read(take_rows(X, [2, 0])), VALUES[[2, 0]])


@pytest.mark.parametrize("dtype", [int, float, object, str])
def test_masked_cells_are_gaps(dtype):
    X = np.ma.masked_array(VALUES.astype(dtype), VALUES == 0)
    assert_array_equal(read(X), [[1, nan], [nan, 4], [5, 6]])


def test_mixed_lists_keep_each_cells_type():
    rows = [[1.5, "a", True], [nan, None, False], [2, "b", None]]
    schema = Schema.infer(rows)
    assert_array_equal(schema.read(rows), [[1.5, 0, 1], [nan, nan, 0], [2, 1, nan]])
    assert schema.restore(schema.read(rows))[[0, 2]].tolist() == [rows[0], rows[2]]


def test_numeric_arrays_restore_to_float64():
    X = np.array([[30, 0.5], [nan, inf], [10, -inf]])
    schema = Schema.infer(X, categorical=[0])
    assert_array_equal(schema.read(X)[:, 0], [1, nan, 0])
    assert_array_equal(schema.restore(schema.read(X)), X, strict=True)


def test_write_protected_input_is_not_shared():
    X = np.float32(VALUES)
    X.flags.writeable = False
    read(X, categorical=[0])[:] = -1
    read(X)[:] = -1
    assert_array_equal(X, VALUES)


def test_huge_sparse_matrices_are_refused():
    with pytest.raises(TooLargeError, match="500,000,000 cells"):
        Schema.infer(sparse.csr_array((100_000, 100_000)))


@pytest.mark.parametrize("X", [None, "train.csv", [[1, 2], [3]], np.ones((2, 2, 2))])
def test_what_is_no_table_is_refused(X):
    with pytest.raises(DataError, match=r"2D table|same number of cells"):
        Schema.infer(X)


STEPS = np.arange(40)


@strict
@pytest.mark.parametrize(
    "values",
    [
        1.7e9 + STEPS,
        1.7e9 + STEPS / 1000,
        np.r_[1e6, 1.7e9 + STEPS],
        2**62 + STEPS,
        np.uint64(2**64 - 99) + STEPS.astype(np.uint64),
        -(2**62) + STEPS,
        48.85 + STEPS * 1e-8,
        1e300 * (1 + STEPS),
        1e300 * (1 + STEPS * 1e-12),
        1e-60 * (STEPS - 20),
        np.r_[-inf, STEPS, 1e300, inf],
        np.r_[STEPS / 1000, np.full(200, 999_999_999)],
        np.r_[STEPS / 1000, np.full(200, 1e300)],
        np.r_[-1e308, 0, 10.0 ** np.arange(-300, 301, 20)],
    ],
)
def test_extreme_values_keep_their_order_and_come_back(values):
    X = values[:, None]
    schema = Schema.from_state(Schema.infer(X).state())
    matrix = schema.read(X)
    assert np.isfinite(matrix).all()
    assert_array_equal(matrix[1:] > matrix[:-1], X[1:] > X[:-1])
    assert_allclose(schema.restore(matrix), X.astype(float), rtol=1e-4)
    assert_array_equal(schema.read(X.astype(object)), matrix)
    assert_array_equal(schema.read(X[:1]), matrix[:1])


def test_large_integers_survive_lists_and_frames(frame):
    ids = [2**62 + 5, 2**62, 2**62 + 1]
    assert_array_equal(read([[n, 0.5] for n in ids])[:, 0], [5, 0, 1])
    assert_array_equal(read(frame({"n": ids, "x": [0.5] * 3}))[:, 0], [5, 0, 1])
    assert_array_equal(read(frame({"n": list(map(str, ids))}))[:, 0], [5, 0, 1])
    schema = Schema.infer(frame({"n": ids}))
    assert np.asarray(schema.restore(schema.read(frame({"n": ids})))["n"]).tolist() == ids


@strict
def test_ordinary_columns_are_only_cast():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 4000)) * rng.lognormal(0, 5, 4000)
    X[:, 0], X[:, 1], X[:, 2], X[::2, 3] = 0.1, nan, rng.integers(1990, 2020, 60), nan
    assert_array_equal(read(X), np.float32(X))


class Reader(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        self.schema_ = Schema.infer(X, owner="Reader")
        self.n_features_in_ = len(self.schema_.columns)
        return self

    def transform(self, X):
        check_is_fitted(self)
        return self.schema_.read(X)

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


@parametrize_with_checks([Reader()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
