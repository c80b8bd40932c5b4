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


class OrdinalSpec(TaskSpec):
    kind: Literal["ordinal"] = "ordinal"


class Ordinal(Task):
    """A score for each step from one class to the next."""

    spec_type, default_loss = OrdinalSpec, "binary_cross_entropy"
    traits, width = frozenset({"categorical"}), property(lambda self: len(self.labels) - 1)

    def learn(self, target, weights):
        self.labels = np.unique(target)

    def encode(self, target):
        return (target[:, None] >= self.labels[1:]).astype(np.float32)

    def decode(self, predictions):
        return self.labels[(predictions > 0.5).sum(axis=1)]

    def probabilities(self, predictions):
        return -np.diff(np.minimum.accumulate(predictions, axis=1), prepend=1, append=0)

    def state(self):
        return {"labels": self.labels.tolist()}

    def restore(self, state):
        self.labels = np.array(state["labels"])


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
        "register_tasks": mgbdt.hookimpl(lambda register: [register(Log), register(Ordinal)]),
        "register_finishers": mgbdt.hookimpl(lambda register: register(Cap)),
    }
    with plugged_in(SimpleNamespace(**hooks)):
        yield


def regressor(**params):
    return mgbdt.MGBDTRegressor("fast", random_state=0, **params)


def test_they_pass_the_kit():
    check_task(Log)
    check_task(Ordinal)
    check_finisher(Cap)


MIXING = {
    "traits": frozenset({"interactions", "table"}),
    "apply": lambda self, x, table: x + np.nan_to_num(table[:, :1] * table[:, 1:2]),
}


@pytest.mark.parametrize(
    ("check", "base", "fault", "message"),
    [
        (check_task, Log, {"restore": lambda self, state: None}, "must keep all"),
        (check_task, Log, {"encode": lambda self, y: np.log(y)[:, None]}, "float32"),
        (check_task, Log, {"decode": lambda self, x: x[:, 0] - x.mean()}, "that row alone"),
        (check_task, Log, {"export_decode": lambda self, graph, x: x.take(0)}, "must match"),
        (check_task, Ordinal, {"restore": lambda self, state: None}, "must keep all"),
        (check_task, Ordinal, {"loss_trait": "classes"}, "loss_trait"),
        (check_task, Ordinal, {"decode": lambda self, x: x.sum(axis=1)}, "must give labels"),
        (check_task, Ordinal, {"decode": lambda self, x: 2 - Ordinal.decode(self, x)}, "give back"),
        (check_finisher, Cap, {"traits": frozenset({"interactions"})}, "linear in scores"),
        (check_finisher, Cap, MIXING, "effect apart"),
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


def test_scores_that_are_not_classes_are_not_named_as_classes(installed):
    grades = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [-0.5, 0.5])]
    model = mgbdt.MGBDTClassifier("fast", task="ordinal", random_state=0).fit(X, grades)
    assert model.score(X, grades) > 0.9
    assert list(model.explain(X[:2]).output_names) == ["0", "1"]
    assert "log loss" not in str(model.summary())


def test_unsorted_labels_are_refused_before_training(installed, monkeypatch):
    monkeypatch.setattr(Ordinal, "learn", lambda self, *_: self.restore({"labels": [1, 0]}))
    with pytest.raises(SpecError, match="must be sorted"):
        mgbdt.MGBDTClassifier("fast", task="ordinal").fit(X, y > 1, callbacks=[pytest.fail])


def test_finishers_can_be_seen_removed_and_replaced(installed):
    usual = regressor().fit(X, y)
    assert [each.kind for each in usual.spec_.finishers] == [
        "tempering",
        "intercept",
        "residuals",
        "horizon",
    ]
    assert usual.predict(X).sum() == pytest.approx(y.sum(), rel=1e-5)
    bare = regressor(finishers=[]).fit(X, y)
    assert bare.predict(X).sum() != pytest.approx(y.sum(), rel=1e-4)
    with pytest.raises(SpecError, match="among its finishers: residuals"):
        bare.predict_interval(X)
    capped = regressor(finishers=["cap"]).fit(X, y)
    assert_allclose(capped.predict(X).max(), np.median(bare.predict(X)), rtol=1e-4)
    with pytest.raises(SpecError, match="its 'cap' finisher isn't linear"):
        mgbdt.regularize(capped, X, y)
    with pytest.raises(SpecError, match="'cap' can't keep monotone_constraints"):
        regressor(finishers=["cap"], monotone_constraints={0: 1}).fit(X, y)
