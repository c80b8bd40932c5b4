"""The time to predict one row from an array, against XGBoost's scikit-learn wrapper.

python -m benchmarks.latency
"""

from timeit import repeat

from sklearn.datasets import make_friedman1
from xgboost import XGBClassifier, XGBRegressor

from mgbdt import MGBDTClassifier, MGBDTRegressor

CALLS = 300


def microseconds(predict, row):
    return min(repeat(lambda: predict(row), number=CALLS, repeat=7)) / CALLS * 1e6


if __name__ == "__main__":
    X, y = make_friedman1(5000, 20, noise=1, random_state=0)
    for method, target, theirs, ours in (
        ("predict", y, XGBRegressor, MGBDTRegressor),
        ("predict_proba", y > 14, XGBClassifier, MGBDTClassifier),
    ):
        models = {"XGBoost": theirs(n_jobs=1), **{name: ours(name) for name in ("fast", "auto")}}
        times = {
            name: microseconds(getattr(model.fit(X, target), method), X[:1])
            for name, model in models.items()
        }
        print(method, ", ".join(f"{name} {time:.0f} µs" for name, time in times.items()))
