"""A task and a finisher from outside, through the kit and the calls that users make."""

from types import SimpleNamespace
from typing import Literal

import numpy as np
import pytest
from numpy.testing import assert_allclose

import mgbdt
from mgbdt.errors import SpecError
from mgbdt.interfaces import Finisher, Task
from mgbdt.registry import plugged_in
from mgbdt.specs import FinisherSpec, TaskSpec
from mgbdt.testing import ConformanceError, check_finisher, check_task


class LogSpec(TaskSpec):
    kind: Literal["log"] = "log"


class Log(Task):
    spec_type, default_loss, width = LogSpec, "squared", 1

    def learn(self, target, weights):
        self.centre = float(np.log(target).mean())

    def encode(self, target):
        return (np.log(target) - self.centre).astype(np.float32)[:, None]

    def decode(self, predictions):
        return np.exp(predictions[:, 0] + self.centre)

    def state(self):
        return {"centre": self.centre}

    def restore(self, state):
        self.centre = state["centre"]


class CapSpec(FinisherSpec):
    kind: Literal["cap"] = "cap"


class Cap(Finisher):
    spec_type = CapSpec

    def fit(self, model, key):
        self.most = float(np.median(model.training().scores))

    def apply(self, scores, inputs):
        return np.minimum(scores, self.most)

    def state(self):
        return {"most": self.most}

    def restore(self, state):
        self.most = state["most"]


X = np.random.default_rng(0).normal(size=(300, 3))
y = np.exp(X[:, 0])


@pytest.fixture
def installed():
    hooks = {
        "register_tasks": mgbdt.hookimpl(lambda register: register(Log)),
        "register_finishers": mgbdt.hookimpl(lambda register: register(Cap)),
    }
    with plugged_in(SimpleNamespace(**hooks)):
        yield


def regressor(**params):
    return mgbdt.MGBDTRegressor("fast", random_state=0, **params)


def test_they_pass_the_kit():
    check_task(Log)
    check_finisher(Cap)


@pytest.mark.parametrize(
    ("check", "base", "fault", "message"),
    [
        (check_task, Log, {"restore": lambda self, state: None}, "must keep all"),
        (check_task, Log, {"encode": lambda self, y: np.log(y)[:, None]}, "float32"),
        (check_task, Log, {"decode": lambda self, x: x[:, 0] - x.mean()}, "that row alone"),
        (check_task, Log, {"export_decode": lambda self, graph, x: x.take(0)}, "must match"),
        (check_finisher, Cap, {"slope": lambda self: 1.0}, "slope"),
        (check_finisher, Cap, {"apply": lambda self, x, table: x + table[:, :1]}, "'table'"),
        (check_finisher, Cap, {"restore": lambda self, _: setattr(self, "most", 9)}, "saved"),
        (check_finisher, Cap, {"export": lambda self, graph, x, table: x + 1}, "must match"),
    ],
)
def test_the_kit_catches_their_faults(check, base, fault, message):
    if "export" in next(iter(fault)):
        pytest.importorskip("onnxruntime")
    with pytest.raises(ConformanceError, match=message):
        check(type("Faulty", (base,), fault))


def test_a_task_predicts_and_explains_and_is_refused_where_it_cannot_work(installed):
    model = regressor(task="log").fit(X, y)
    assert np.median(abs(np.log(model.predict(X) / y))) < 0.1
    found = model.explain(X[:3])
    assert_allclose(found.values.sum(1) + found.base_values, model.predict(X[:3]), rtol=1e-3)
    with pytest.raises(SpecError, match="'log' task has no quantiles"):
        model.predict_interval(X)
    with pytest.raises(SpecError, match="'log' task takes no offset"):
        model.fit(X, y, offset=X[:, 1])
    with pytest.raises(SpecError, match="'log' task has no labels"):
        mgbdt.MGBDTClassifier("fast", task="log").fit(X, y)


def test_finishers_can_be_seen_removed_and_replaced(installed):
    usual = regressor().fit(X, y)
    assert [each.kind for each in usual.spec_.finishers] == ["tempering", "intercept", "residuals"]
    assert usual.predict(X).sum() == pytest.approx(y.sum(), rel=1e-5)
    bare = regressor(finishers=[]).fit(X, y)
    assert bare.predict(X).sum() != pytest.approx(y.sum(), rel=1e-4)
    with pytest.raises(SpecError, match="among its finishers: residuals"):
        bare.predict_interval(X)
    capped = regressor(finishers=["cap"]).fit(X, y)
    assert_allclose(capped.predict(X).max(), np.median(bare.predict(X)), rtol=1e-4)
    with pytest.raises(SpecError, match="finishers that have a slope"):
        mgbdt.regularize(capped, X, y)
    with pytest.raises(SpecError, match="'cap' can't keep monotone_constraints"):
        regressor(finishers=["cap"], monotone_constraints={0: 1}).fit(X, y)
