import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import mgbdt

RANDOM, N = np.random.default_rng(0), 800
CLEAN = pd.DataFrame({"x": RANDOM.normal(size=N), "z": RANDOM.normal(size=N)})
Y = np.sin(2 * CLEAN["x"]) + CLEAN["z"] + 0.2 * RANDOM.normal(size=N)
NOISE = {
    "few": RANDOM.choice(list("abc"), N),
    "many": [f"c{n}" for n in RANDOM.integers(200, size=N)],
    "id": [f"u{n}" for n in range(N)],
    "day": (16 * 10**8 + RANDOM.integers(10**8, size=N)).astype("M8[s]"),
    "note": [" ".join(RANDOM.choice(list("abcdefghijklm"), 9)) for _ in range(N)],
}
X = CLEAN.assign(**NOISE)


def test_columns_of_noise_change_no_prediction(tmp_path):
    clean, noisy = (
        mgbdt.MGBDTRegressor("fast", n_jobs=1, random_state=0).fit(table, Y) for table in (CLEAN, X)
    )
    noisy.save(tmp_path / "model")
    assert_array_equal(mgbdt.load(tmp_path / "model").predict(X), clean.predict(CLEAN))
    assert_array_equal(noisy.feature_importances_[2:], 0)


@pytest.mark.parametrize(
    ("name", "effect"),
    [
        ("few", 0.2 * (X["few"] == "a")),
        ("few", 2 * np.sign(X["x"]) * X["few"].map({"a": 1, "b": -1, "c": 0})),
        (
            "many",
            X["many"].map(dict(zip(sorted(set(X["many"])), RANDOM.normal(size=200), strict=False))),
        ),
        ("day", 0.3 * (X["day"] > "2022-06")),
    ],
)
def test_a_column_with_a_weak_or_indirect_effect_is_kept(name, effect):
    model = mgbdt.MGBDTRegressor("fast", epochs=1, n_jobs=1, random_state=0).fit(X, Y + effect)
    idle = set(X.columns[list(model.schema_.ignored)])
    assert name not in idle
    assert len(idle) >= 3  # Of four columns of noise, one may pass a test by chance.
