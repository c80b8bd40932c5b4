import numpy as np
import pytest

import mgbdt
from mgbdt.errors import SpecError, TooLargeError
from mgbdt.onnx import to_onnx, writing
from tests.data import PRESETS, classes, numbers
from tests.onnx_export.running import IS_FUSED, assert_close, messy, pd, run

QUICK = {"epochs": 3, "cv": 2, "random_state": 0, "n_jobs": 1}
TRAIN, TARGET = messy(250, seed=0)
NEW = messy(300, seed=1)[0]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("labels", [[False, True], ["a", "007", "é"]], ids=["two", "three"])
def test_a_classifier_gives_its_probabilities_and_labels(preset, labels):
    y = np.array(labels)[np.argsort(np.argsort(TARGET)) * len(labels) // len(TARGET)]
    model = mgbdt.MGBDTClassifier(preset, **QUICK).fit(TRAIN, y)
    found = run(model, NEW)
    assert_close(found["probabilities"], model.predict_proba(NEW))
    assert found["label"].tolist() == model.predict(NEW).tolist()


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("y", [TARGET, np.column_stack([TARGET, 5 - TARGET**2])], ids=["1", "2"])
def test_a_regressor_gives_its_predictions(preset, y):
    model = mgbdt.MGBDTRegressor(preset, **QUICK).fit(TRAIN, y)
    assert_close(run(model, NEW)["prediction"], model.predict(NEW))


@pytest.mark.parametrize("preset", PRESETS)
def test_an_autoencoder_gives_its_codes_and_errors(preset):
    model = mgbdt.MGBDTAutoencoder(preset, **QUICK).fit(TRAIN)
    found = run(model, NEW)
    assert_close(found["code"], model.transform(NEW))
    assert_close(found["score"], model.score_samples(NEW))
    assert_close(found["reconstruction_error"], model.reconstruction_error(NEW))


def test_an_autoencoder_has_no_product_that_an_older_runtime_fuses():
    # Up to 1.24, onnxruntime makes FusedMatMul of such a pair, and has it only for float32.
    nodes = to_onnx(mgbdt.MGBDTAutoencoder(**QUICK).fit(TRAIN)).graph.node
    transposed = {node.output[0] for node in nodes if node.op_type == "Transpose"}
    factors = {name for node in nodes if node.op_type == "MatMul" for name in node.input}
    assert factors
    assert not factors & transposed


@pytest.mark.parametrize("preset", PRESETS)
def test_a_target_in_large_units(preset):
    model = mgbdt.MGBDTRegressor(preset, **QUICK).fit(TRAIN, 1e5 * TARGET)
    unit = 1 if IS_FUSED else 1e5
    assert_close(run(model, NEW)["prediction"] / unit, model.predict(NEW) / unit)


@pytest.mark.parametrize("loss", ["poisson", "huber", "quantile", "absolute"])
def test_each_loss_keeps_its_link(loss):
    X, y = numbers(200)
    model = mgbdt.MGBDTRegressor("fast", loss=loss, **QUICK).fit(X[:100], np.exp(y[:100] / 2))
    assert_close(run(model, X[100:])["prediction"], model.predict(X[100:]))


def test_a_loaded_model_exports_the_same_file(tmp_path):
    model = mgbdt.MGBDTRegressor("fast", **QUICK).fit(TRAIN, TARGET)
    model.save(tmp_path / "model.mgbdt")
    assert to_onnx(mgbdt.load(tmp_path / "model.mgbdt")) == to_onnx(model)


def test_tiny_batches():
    model = mgbdt.MGBDTRegressor("auto", **QUICK).fit(TRAIN, TARGET)
    for n_rows in (0, 1):
        assert_close(run(model, NEW[:n_rows])["prediction"], model.predict(NEW)[:n_rows])


@pytest.mark.parametrize("stored_rows", [0, 100])
def test_an_autoencoder_scores_tiny_batches_and_a_crowd(stored_rows):
    X = TRAIN.iloc[[0] * 100 + list(range(100))]
    model = mgbdt.MGBDTAutoencoder(stored_rows=stored_rows, **QUICK).fit(X)
    for rows in (X[:0], X[:1], NEW):
        assert_close(run(model, rows)["score"], model.score_samples(rows))


@pytest.mark.parametrize("preset", ["auto", "paper"])
def test_numbers_of_any_size(preset):
    X, y = numbers(300)
    X = np.column_stack([X * [1e200, 1e-200, 1, 1], np.full(300, np.nan), np.ones(300)])
    X[::7, 2], X[::9, 3], X[::11, 3], X[::13, 1] = 1e308, np.inf, -np.inf, 0
    model = mgbdt.MGBDTRegressor(preset, **QUICK).fit(X[:200], y[:200])
    assert_close(run(model, X[200:])["prediction"], model.predict(X[200:]))


def test_an_array_with_numbered_categories_is_one_input():
    X, y = classes(200)
    X[:, 0] = X[:, 0].round() / 10
    model = mgbdt.MGBDTClassifier("paper", categorical=[0], **QUICK).fit(X[:100], y[:100] + 100)
    for new in (X[100:], X[100:].astype(np.float32)):
        found = run(model, new)
        assert_close(found["probabilities"], model.predict_proba(new))
        assert found["label"].tolist() == model.predict(new).tolist()


def test_categories_too_large_for_float64_are_text():
    frame = pd.DataFrame({"code": pd.Categorical(2**60 + np.arange(60) % 3)})
    model = mgbdt.MGBDTRegressor("paper", **QUICK).fit(frame, np.arange(60) % 3)
    found = run(model, {"code": frame["code"].astype(str).to_numpy(object)})
    assert_close(found["prediction"], model.predict(frame))


def test_an_output_gives_way_to_a_column_of_its_name():
    X, y = numbers(60, columns=2)
    frame = pd.DataFrame(X, columns=["prediction", "two words"])
    model = mgbdt.MGBDTRegressor("paper", **QUICK).fit(frame, y)
    assert_close(run(model, frame)["prediction_"], model.predict(frame))


@pytest.mark.parametrize(
    "model", [mgbdt.CensoredRegressor(), mgbdt.SemiSupervisedClassifier(), "model.mgbdt"]
)
def test_other_models_are_refused_by_name(model):
    with pytest.raises(SpecError, match=f"Can't export a {type(model).__name__} "):
        to_onnx(model)


def test_an_unfitted_model_is_refused():
    with pytest.raises(ValueError, match="not fitted"):
        to_onnx(mgbdt.MGBDTRegressor())


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ({"": np.arange(20.0)}, "every column needs a name"),
    ],
)
def test_other_columns_are_refused_by_name(column, message):
    model = mgbdt.MGBDTRegressor("paper", **QUICK).fit(pd.DataFrame(column), np.arange(20))
    with pytest.raises(SpecError, match=message):
        to_onnx(model)


def test_a_model_past_the_size_limit_is_refused(monkeypatch):
    monkeypatch.setattr(writing, "MAX_BYTES", 1000)
    with pytest.raises(TooLargeError, match="2 GB"):
        to_onnx(mgbdt.MGBDTRegressor("paper", **QUICK).fit(*numbers(40)))
