"""Models that stand at the end of a scikit-learn pipeline."""

from typing import Any

from sklearn.pipeline import Pipeline


def last_step(estimator: Any, X: Any) -> tuple[Any, Any]:
    """The model at the end of a `Pipeline`, and X as it gets it. Any other model is its own end."""
    while isinstance(estimator, Pipeline):
        X = estimator[:-1].transform(X) if len(estimator) > 1 and X is not None else X
        estimator = estimator[-1]
    return estimator, X
