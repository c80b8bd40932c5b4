"""`Forest.predict` against XGBoost's predict, on the same trees, in CPU time on one thread.

python -m benchmarks.predictor
"""

from time import process_time
from timeit import repeat

import numpy as np
from xgboost import XGBRegressor

import mgbdt

ROWS, COLUMNS, TREES = 50_000, 32, 500

if __name__ == "__main__":
    random = np.random.default_rng(0)
    X = random.normal(size=(ROWS, COLUMNS)).astype(np.float32)
    y = np.sin(X[:5000]).sum(axis=1)
    for depth in (5, 10):
        model = XGBRegressor(n_estimators=TREES, max_depth=depth, learning_rate=0.02, n_jobs=1)
        forest = mgbdt.as_forest(model.fit(X[:5000], y))
        np.testing.assert_allclose(forest.predict(X)[:, 0], model.predict(X), atol=1e-4)
        theirs, ours = (
            min(repeat(predict, timer=process_time, number=1, repeat=3)) / ROWS / TREES * 1e9
            for predict in (lambda m=model: m.predict(X), lambda f=forest: f.predict(X, n_jobs=1))
        )
        print(
            f"depth {depth}: XGBoost {theirs:.2f} ns for each row and tree, "
            f"Forest {ours:.2f} ns, {theirs / ours:.1f} times as fast"
        )
