"""What a user of LightGBM runs in place of `mgbdt fit`. It imports nothing of mgbdt.

python -m benchmarks.calls_peers TABLE.csv MODEL
"""

import sys

import lightgbm
import pandas as pd


def stopped_early(X, y, **settings):
    cut, is_large = len(X) - len(X) // 10, len(X) >= 10_000
    if is_large:
        settings |= {"num_leaves": 127, "learning_rate": 0.05}
    model = lightgbm.LGBMRegressor(n_estimators=10_000, n_jobs=1, verbose=-1, **settings)
    stopping = lightgbm.early_stopping(50 if is_large else 20, verbose=False)
    return model.fit(X[:cut], y[:cut], eval_set=[(X[cut:], y[cut:])], callbacks=[stopping])


if __name__ == "__main__":
    table = pd.read_csv(sys.argv[1], dtype=dict.fromkeys(["c0", "c1", "c2", "c3"], "category"))
    target = table.pop("y")
    stopped_early(table, target.to_numpy()).booster_.save_model(sys.argv[2])
