import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from mgbdt.convex import kernel_view
from mgbdt.interfaces.convex import Expression


@pytest.mark.parametrize(
    "write",
    [
        lambda e: e[np.array([3, 1, 1])],
        lambda e: e[np.array([1, 1, 1, 1])],
        lambda e: e[[-1, 0]],
        lambda e: e[np.array([True, False, True, False])],
        lambda e: e[1:] - e[:-1],
        lambda e: e[::-1],
        lambda e: e[2],
        lambda e: -e,
        lambda e: 1 - e,
        lambda e: np.arange(4) - e / 2,
        lambda e: e - [1, 2, 3, 4],
        lambda e: e - e.mean(),
        lambda e: e.sum() * np.arange(3),
        lambda e: np.arange(8).reshape(2, 4) @ e,
        lambda e: sparse.eye_array(4, k=1, format="csr") @ e,
    ],
)
def test_an_expression_acts_as_a_numpy_vector(write):
    unknown, values = Expression.unknown(4), np.array([2.0, -3, 5, 7])
    found = write(unknown + 1).at({unknown.variable: values})
    assert_allclose(found, np.atleast_1d(write(values + 1)))


def test_a_row_lies_in_the_boxes_of_its_own_leaves_alone(table, model):
    leaves = kernel_view(model, *table).table
    boxes, rows = leaves.boxes(*range(5)), np.c_[tuple(map(leaves.column, range(5)))][:, None]
    is_inside = ((boxes.lower < rows) & (rows <= boxes.upper)).all(axis=2)
    assert (np.nonzero(is_inside)[1] == leaves.leaves.ravel()).all()
