"""Exported models in onnxruntime against their own predictions, on held-out rows.

python -m benchmarks.onnx_export DATA_FOLDER [SET ...]

Each model is fitted on 2,000 rows, and compared on up to 10,000 others.
"""

import sys
from timeit import repeat

import numpy as np
import onnxruntime
from sklearn.ensemble import HistGradientBoostingRegressor

import mgbdt
from benchmarks import datasets
from mgbdt.onnx import to_onnx

SETS = ("adult", "dry_bean", "abalone", "diamonds")
TRAIN_ROWS, HELD_ROWS, TOLERANCE = 2000, 10_000, 1e-4


def fits(X, y, is_regression):
    """Each model's name, the model, its output's name, and the method that should match that."""
    for preset in ("auto", "fast", "paper", "residual"):
        if is_regression:
            model = mgbdt.MGBDTRegressor(preset, random_state=0, n_jobs=1).fit(X, y)
            yield preset, model, "prediction", model.predict
        else:
            model = mgbdt.MGBDTClassifier(preset, random_state=0, n_jobs=1).fit(X, y)
            yield preset, model, "probabilities", model.predict_proba
    if is_regression:
        model = mgbdt.regularize(HistGradientBoostingRegressor().fit(X, y), X, y, n_jobs=1)
        yield "regularised", model, "prediction", model.predict
    else:
        model = mgbdt.MGBDTAutoencoder(epochs=30, random_state=0, n_jobs=1).fit(X)
        yield "autoencoder", model, "score", model.score_samples


def feed(session, frame):
    return {
        port.name: frame[port.name].astype(object).fillna("").to_numpy(object)
        if port.type == "tensor(string)"
        else frame[port.name].to_numpy(np.float64)
        for port in session.get_inputs()
    }


def compare(model, output, predict, held, unit):
    exported, options = to_onnx(model).SerializeToString(), onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(exported, options)
    (found,), row = session.run([output], feed(session, held)), feed(session, held[:1])
    errors = np.abs(found - predict(held)).reshape(len(held), -1).max(axis=1)
    seconds = min(repeat(lambda: session.run([output], row), number=1, repeat=20))
    return (
        f"{np.mean(errors <= TOLERANCE):.2%} | {np.mean(errors <= TOLERANCE * unit):.2%} | "
        f"{errors.max() / unit:.1e} | {len(exported) / 1e6:.1f} | {seconds * 1e3:.2f}"
    )


if __name__ == "__main__":
    folder, *names = sys.argv[1:]
    print("set | model | within 1e-4 | within 1e-4 spreads | worst, in spreads | MB | one row, ms")
    for name in names or SETS:
        X, y = datasets.load(folder, name)
        order = np.random.default_rng(0).permutation(len(X))
        train, held = order[:TRAIN_ROWS], order[TRAIN_ROWS:][:HELD_ROWS]
        is_regression = datasets.index(folder)[name]["task"] == "regression"
        unit = y.std() if is_regression else 1
        for label, *fitted in fits(X.iloc[train], y.iloc[train], is_regression):
            print(f"{name} | {label} | {compare(*fitted, X.iloc[held], unit)}", flush=True)
