import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import mean_tweedie_deviance

import mgbdt
from mgbdt import MGBDTRegressor
from mgbdt.data.offsets import remove_offset
from mgbdt.errors import DataError, SpecError
from mgbdt.registry import plugged_in
from mgbdt.specs import LossSpec
from mgbdt_plugins.losses.squared import Squared

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(1500, 2))
RATE = np.where(X[:, 0] > 0, 3.0, 1.0)
# Exposure goes with the second column, which a fit that ignored it would learn.
OFFSET = X[:, 1].clip(-2, 2)
MEAN = RATE * np.exp(OFFSET)
COUNTS = RANDOM.poisson(MEAN)
TARGETS = {
    "poisson": COUNTS,
    "tweedie": RANDOM.gamma(COUNTS * 2.0, 0.5),
    "gamma": RANDOM.gamma(4, MEAN / 4),
    "squared": RATE + OFFSET + RANDOM.normal(size=1500) / 2,
}


@pytest.fixture(scope="module")
def model():
    return MGBDTRegressor("fast", loss="poisson", random_state=0).fit(X, COUNTS, offset=OFFSET)


@pytest.mark.parametrize(
    ("preset", "loss"),
    [("auto", "tweedie"), ("fast", "gamma"), ("fast", "squared"), ("residual", "poisson")],
)
def test_the_rate_is_learned_apart_from_the_offset(preset, loss):
    model = MGBDTRegressor(preset, loss=loss, random_state=0).fit(X, TARGETS[loss], offset=OFFSET)
    quadrants = (X > 0) @ [2, 1]
    means = np.bincount(quadrants, model.predict(X, offset=0)) / np.bincount(quadrants)
    assert_allclose(means, [1, 1, 3, 3], rtol=0.3)
    assert model.predict(X, offset=OFFSET).sum() == pytest.approx(TARGETS[loss].sum(), rel=0.05)


@pytest.mark.parametrize(("name", "power"), [("poisson", 1), ("tweedie", 1.5), ("gamma", 2)])
def test_the_loss_is_half_the_deviance_with_or_without_the_offset(name, power):
    y, loss = TARGETS[name], LossSpec.parse(name).build()
    rates, weights = remove_offset(y, None, OFFSET, power)
    found = weights * loss.value(np.log(RATE)[:, None], rates[:, None])
    unit = np.exp((2 - power) * OFFSET.max())
    assert 2 * unit * found.mean() == pytest.approx(mean_tweedie_deviance(y, MEAN, power=power))


def test_an_eval_set_has_its_own_offset():
    model = MGBDTRegressor("residual", loss="poisson", epochs=5, random_state=0)
    rows = X[:1000], COUNTS[:1000]
    held = X[1000:], COUNTS[1000:], None, OFFSET[1000:]
    history = model.fit(*rows, eval_set=held, offset=OFFSET[:1000]).history_
    assert history["valid"][-1] == pytest.approx(history["train"][-1], rel=0.3)
    with pytest.raises(DataError, match="sample_weight, offset"):
        model.fit(*rows, eval_set=held[:2], offset=OFFSET[:1000])
    with pytest.raises(DataError, match="sample_weight, offset"):
        model.fit(*rows, eval_set=held)


def test_a_saved_model_still_needs_its_offset(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = mgbdt.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X, offset=OFFSET), model.predict(X, offset=OFFSET))
    assert loaded.score(X, COUNTS, offset=OFFSET) > 0.7
    with pytest.raises(DataError, match="fitted with an offset"):
        loaded.predict(X)
    with pytest.raises(DataError, match="fitted with an offset"):
        loaded.set_params(warm_start=True).fit(X, COUNTS)


def test_onnx_takes_the_offset_as_an_input(model):
    from tests.onnx_export.running import run

    found = run(model, {"X": X, "offset": OFFSET})["prediction"]
    assert_allclose(found, model.predict(X, offset=OFFSET), rtol=1e-4)


@pytest.mark.parametrize("level", [0, -5], ids=["differences of both signs", "of one sign"])
def test_the_floor_at_zero_comes_after_the_offset(level):
    from tests.onnx_export.running import run

    offset, y = OFFSET + level, (X[:, 0] + OFFSET - 1).clip(0)
    weights = np.arange(1500) % 3
    model = MGBDTRegressor("fast", epochs=4, random_state=0).fit(X, y, weights, offset=offset)
    predictions = model.predict(X, offset=offset)
    assert predictions.min() == 0
    assert weights @ predictions == pytest.approx(weights @ y, rel=1e-3)
    assert_allclose(run(model, {"X": X, "offset": offset})["prediction"], predictions, atol=1e-4)


@pytest.mark.parametrize("loss", ["squared", "poisson"])
def test_a_specs_bounds_hold_with_the_offset(loss):
    spec = {"layers": ["trees"], "epochs": 5, "regularizer": {"kind": "bounds", "upper": 4}}
    model = MGBDTRegressor(spec=spec, loss=loss, random_state=0).fit(X, COUNTS, offset=OFFSET)
    assert model.predict(X, offset=OFFSET).max() == 4


@pytest.mark.parametrize(
    ("offset", "cause"),
    [
        (OFFSET[:5], "shape"),
        (np.where(X[:, 0] > 0, 0, -np.inf), "-inf at position"),
        (np.full(1500, 365), "log of the exposure"),
        (["a"] * 1500, "numbers"),
    ],
)
def test_a_bad_offset_is_named(offset, cause):
    with pytest.raises(DataError, match=cause):
        MGBDTRegressor(loss="poisson").fit(X, COUNTS, offset=offset)


@pytest.mark.parametrize(("loss", "value"), [("tweedie", -1), ("gamma", 0)])
def test_a_target_outside_the_loss_is_named(loss, value):
    y = np.where(X[:, 0] > 2, value, MEAN)
    for rows, held in [(y, None), (MEAN, (X, y))]:
        with pytest.raises(DataError, match=f"'{loss}' loss needs y . 0, but y holds {value}"):
            MGBDTRegressor(loss=loss).fit(X, rows, eval_set=held)


def test_a_loss_that_declares_no_offset_refuses_one():
    class Relative(Squared):
        class spec_type(LossSpec):
            kind: str = "relative"

        traits = frozenset({"numbers"})

    class Hooks:
        @mgbdt.hookimpl
        def register_losses(self, register):
            register(Relative)

    with plugged_in(Hooks()), pytest.raises(SpecError, match="'relative' loss takes no offset"):
        MGBDTRegressor(loss="relative").fit(X, MEAN, offset=OFFSET)
