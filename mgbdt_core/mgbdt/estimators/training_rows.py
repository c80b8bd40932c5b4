"""`TrainingRows`: the rows of a fit, wherever they are, and the steps that `fit` takes on them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

from mgbdt.data.exposure import Exposure
from mgbdt.data.interactions import read_interactions
from mgbdt.data.monotone import feature_signs
from mgbdt.data.tables import OneHot, Schema
from mgbdt.data.training_reader import TrainingReader
from mgbdt.ensemble import Model, warm_start
from mgbdt.ensemble.plan import Plan
from mgbdt.ensemble.provenance import Provenance
from mgbdt.errors import SpecError
from mgbdt.estimators.settings import Settings, root_key
from mgbdt.interfaces import Task
from mgbdt.interfaces.task import NumericTask
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import TableLayerSpec
from mgbdt.training import Callback
from mgbdt.training.checkpoint import Checkpoint
from mgbdt.training.interactions import check_features, without_breaches
from mgbdt.training.resolve import resolve
from mgbdt.types import HostArray


class Fitted(NamedTuple):
    one_hot: OneHot
    task: Task[Any]
    model: Model


@dataclass(eq=False)
class TrainingRows(ABC):
    settings: Settings
    task: Task[Any]
    """It has learned nothing, and only reads targets."""
    owner: str
    """What error messages call the estimator."""
    sets: Sequence[tuple[Any, ...]]
    """`(X, y, sample_weight, groups)` to train on, and perhaps the start of that to validate on."""
    earlier: Fitted | None = None
    """The model that a warm start trains further."""
    keeps_preset: bool = False
    """`earlier` was fitted under the same `preset` and `hidden`."""
    check_task: Callable[[Task[Any]], None] = lambda task: None
    """The estimator's last word on the task, once that has learned the target."""
    left_out: tuple[str, ...] = ()
    """Remarks on the parts of the model that interaction constraints ruled out."""

    @abstractmethod
    def opened(self) -> AbstractContextManager[Any]:
        """Holds the threads or the workers that the steps run on."""

    @abstractmethod
    def read(self) -> None:
        """Read and check the rows, and then call `_found`."""

    def plan(self) -> Plan:
        """Choose the model, and how rows and targets are encoded. A warm start keeps the latter."""
        settings, name, schema = self.settings, self.task.spec.kind, self.schema
        # A column's scores count as one more column, and a related table's features as one each.
        sources, n_own = [each.sources[0] for each in schema.cell_features], len(schema.columns)
        n_added = len({at for at in sources if at < n_own}) + sum(at >= n_own for at in sources)
        n_columns = n_own - len(schema.ignored) + n_added
        if self.earlier is None:
            spec = settings.model_spec(name, self.n_rows, n_columns, self.n_targets)
            one_hot = OneHot(schema, spec.max_levels)
            self._learn(task := self.task.spec.build(one_hot, spec.loss))
            self.check_task(task)
        else:
            one_hot, task, _ = self.earlier
            if isinstance(task, NumericTask) and self.n_targets == task.width:
                task = task.allowing(*self._target_range(task))
            n_targets = self.n_targets if task.supports("unsupervised") else task.width
            spec = settings.model_spec(name, self._origin.n_rows, n_columns, n_targets)
        signs = feature_signs(settings.constrained_columns(schema), one_hot.features)
        allowed = self.reader.interactions(schema)
        check_features(one_hot.features, allowed)
        if allowed and settings.spec is None:
            spec, self.left_out = without_breaches(spec)
        spec = resolve(spec, settings.backend, task, one_hot.width, task.width, signs, allowed)
        is_preset = self.keeps_preset and settings.spec is None
        if self.earlier and is_preset and not warm_start.has_shape(self.earlier.model, spec):
            # Presets change between releases, and a saved model keeps the shape that it has.
            self.settings = settings.model_copy(update={"spec": self.earlier.model.spec})
            return self.plan()
        return Plan(spec, one_hot, task, self.key)

    def screen(self, plan: Plan) -> Plan:
        """The plan without the columns that the model is better off without."""
        return plan

    @abstractmethod
    def split(self, plan: Plan) -> Plan:
        """Decide which rows validate. The plan changes if a column turns out to name subjects."""

    @abstractmethod
    def train(self, plan: Plan, callbacks: Sequence[Callback]) -> None:
        """Train the layers."""

    @abstractmethod
    def finish(self, plan: Plan) -> Model:
        """The trained model, with its finishers and its notes for `summary()`."""

    @cached_property
    def reader(self) -> TrainingReader:
        settings, exposure = self.settings, None
        if settings.exposure is not None:
            exposure = Exposure(settings.exposure, settings.variance_power(self.task, "exposure"))
        roles = settings.categorical, settings.text, settings.cv, settings.constrained_columns
        allowed = partial(read_interactions, settings.interaction_constraints)
        return TrainingReader(
            self.task,
            self.owner,
            *roles,
            exposure,
            settings.subject,
            settings.query,
            settings.time,
            interactions=allowed,
            related=settings.related,
        )

    @cached_property
    def checkpoint(self) -> Checkpoint | None:
        path, seconds = self.settings.checkpoint, self.settings.checkpoint_seconds
        return None if path is None else Checkpoint(path, seconds)

    @cached_property
    def key(self) -> Key:
        """The source of the fit's randomness. A fit that carries on from another keeps its key."""
        if self.earlier is not None:
            return self._origin.key
        kept = self.checkpoint and self.checkpoint.key
        is_unseeded = self.settings.random_state is None
        return kept if kept and is_unseeded else root_key(self.settings.random_state)

    def _table_layers(self, *sizes: int) -> tuple[TableLayerSpec, ...]:
        """Those of the spec for a table of this size. Every later plan lists the same ones."""
        features = self.settings.model_spec(self.task.spec.kind, *sizes).features
        is_unsupervised = self.task.supports("unsupervised")
        if features is None:
            usual = () if is_unsupervised else default("features")
            features = tuple(map(TableLayerSpec.parse, usual))
        if features and is_unsupervised:
            raise SpecError(
                f"The {features[0].kind!r} layer learns from a target, and {self.owner} has none. "
                "Leave features out of the spec."
            )
        if self.settings.related and not any(
            x.implementation.supports("related") for x in features
        ):
            features = (*features, TableLayerSpec.parse(default("layer for related tables")))
        self.settings = self.settings.model_copy(update={"features": features})
        return features

    def _found(self, schema: Schema, n_rows: int, n_targets: int) -> None:
        """Note what `plan` needs to know of the rows."""
        self.schema, self.n_rows, self.n_targets = schema, n_rows, n_targets

    @abstractmethod
    def _learn(self, task: Task[Any]) -> None:
        """Have a new task learn from the training targets."""

    @abstractmethod
    def _target_range(self, task: NumericTask[Any]) -> tuple[HostArray, HostArray]:
        """The least and the greatest value of each training target."""

    @property
    def _origin(self) -> Provenance:
        if self.earlier is None or self.earlier.model.origin is None:
            raise SpecError("This model can't be trained further. Set warm_start=False.")
        return self.earlier.model.origin
