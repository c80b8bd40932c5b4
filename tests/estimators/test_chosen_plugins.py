import numpy as np
import pytest

from mgbdt import MGBDTRegressor
from mgbdt.errors import DataError, SpecError

X = np.random.default_rng(0).normal(size=(200, 2))
noise = np.random.default_rng(1).normal(size=200)


@pytest.mark.parametrize(("task", "remedy"), [("gaps", "Autoencoder"), ("survival", "Censored")])
def test_another_estimators_task_is_refused(task, remedy):
    with pytest.raises((DataError, SpecError), match=remedy):
        MGBDTRegressor("fast", task=task).fit(X, noise)


def test_a_finisher_that_is_fitted_again_sees_only_those_before_it():
    def shifts(*finishers):
        model = MGBDTRegressor(finishers=finishers, epochs=2, cv=2, random_state=0)
        model.fit(X, noise.clip(0), offset=X[:, 0] / 4)
        return [each.shift[0] for each in model.model_.finishers[:2]]

    assert shifts("intercept", "tempering") == shifts("intercept")
