"""Run an exported model in onnxruntime, as a deployment would."""

import numpy as np
import pytest

from mgbdt.onnx import to_onnx
from mgbdt.runtime.linalg import multiply

onnx = pytest.importorskip("onnx")
onnxruntime = pytest.importorskip("onnxruntime")
pd = pytest.importorskip("pandas")

# 1 + 2⁻¹¹ + 2⁻²⁴ loses its last term if it is rounded before the sum.
ALMOST_ONE = 1 + 2.0**-12
IS_FUSED = multiply(np.array([[-1, ALMOST_ONE]]), np.array([[1], [ALMOST_ONE]]))[0, 0] > 2.0**-11


def run(model, X, threads=2, **options):
    """The outputs by name."""
    exported = to_onnx(model, **options)
    onnx.checker.check_model(exported, full_check=True)
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = threads
    settings.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(exported.SerializeToString(), settings)
    if isinstance(X, np.ndarray):
        X = {"X": X.astype(np.float64)}
    elif not isinstance(X, dict):
        X = {port.name: _column(X[port.name], port.type) for port in session.get_inputs()}
    names = [port.name for port in session.get_outputs()]
    return dict(zip(names, session.run(None, X), strict=True))


def _column(series, kind):
    if kind == "tensor(string)":
        return series.astype(object).fillna("").to_numpy(object)
    if series.dtype.kind == "M":
        series = (series - pd.Timestamp(0)).dt.total_seconds()
    return series.astype("Float64").to_numpy(np.float64, na_value=np.nan)


def assert_close(found, expected):
    """Every row, as the tests have fewer than the thousand that would allow one miss."""
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4)


def messy(n_rows, seed):
    """A frame with gaps everywhere, and a number to predict. Each seed has its own categories."""
    random = np.random.default_rng(seed)
    town, size = random.integers(70, size=n_rows), random.normal(size=n_rows)
    frame = pd.DataFrame(
        {
            "size": size,
            "count": pd.array(random.poisson(3, n_rows), "Int64"),
            "seconds": 1.7e9 + random.uniform(0, 100, n_rows),
            "paid": pd.array(random.random(n_rows) < 0.5, "boolean"),
            "plan": random.choice(["free", "pro", "NA", "größer", f"only {seed}"], n_rows),
            "town": [f"town {each + seed}" for each in town],
            "floor": pd.Categorical(random.choice([0.1, 2, 3, 10 + seed], n_rows)),
        }
    )
    y = np.sin(2 * size) + (frame["plan"] == "pro") + town % 2 + (frame["seconds"] - 1.7e9) / 100
    return frame.mask(random.random(frame.shape) < 0.08), y.to_numpy(np.float64)
