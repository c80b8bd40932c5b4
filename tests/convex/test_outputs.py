"""A corrected model as a plot, and as ONNX."""

import numpy as np
import pytest

import mgbdt
from tests.convex.libraries import GROUPS, TARGETS, X, answers, fitted


def test_the_plot_shows_each_constraint_before_and_after():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    y, model = TARGETS["numbers"] + 1, fitted("histogram", "numbers")
    fixed = mgbdt.regularize(model, X, y, "balance", groups=GROUPS)
    ax = mgbdt.plot.report(fixed.report_, ax=figure.add_subplot())
    before, after = (dots.get_offsets()[:, 0] for dots in ax.collections[1:])
    errors = [(model.predict(X) - y)[name == GROUPS].mean() for name in ("south", "north")]
    np.testing.assert_allclose([before, after], [errors, [0, 0]], atol=1e-4)
    assert ax.get_yticklabels()[0].get_text() == "'balance': mean of south"


@pytest.mark.parametrize(
    ("library", "task"),
    [*(("histogram", task) for task in ("counts", "binary", "classes")), ("forest", "binary")],
)
def test_onnx_has_the_link_and_the_bounds(library, task):
    runtime = pytest.importorskip("onnxruntime")
    specs = ["balance"] + [{"kind": "bounds", "lower": 0.2}] * (task != "classes")
    fixed = mgbdt.regularize(fitted(library, task), X, TARGETS[task], specs)
    session = runtime.InferenceSession(mgbdt.to_onnx(fixed).SerializeToString())
    found = session.run(None, {session.get_inputs()[0].name: X})
    np.testing.assert_allclose(found[0], fixed.predict(X), rtol=1e-5)
    np.testing.assert_allclose(found[-1].reshape(len(X), -1), answers(fixed, X), atol=1e-5)
