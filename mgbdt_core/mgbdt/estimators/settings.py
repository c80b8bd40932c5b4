"""Check an estimator's parameters, and turn them into a `ModelSpec`."""

from collections.abc import Callable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
)
from sklearn.utils import check_random_state

from mgbdt.data.monotone import read_constraints
from mgbdt.data.related import check_related
from mgbdt.data.tables import Schema
from mgbdt.errors import SpecError
from mgbdt.estimators.eval_metric import check_metric
from mgbdt.interfaces import Task
from mgbdt.interfaces.task import NumericTask
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import (
    BackendSpec,
    ChainSpec,
    FinisherSpec,
    Growth,
    LayerSpec,
    LossSpec,
    MaskingSpec,
    ModelSpec,
    PresetSpec,
    Spec,
    TableLayerSpec,
    TaskSpec,
)
from mgbdt.specs.families import Fraction
from mgbdt.specs.presets import PresetContext
from mgbdt.types import State

DEFAULT_PATIENCE = 20
DEFAULT_PRESET = "auto"
_FOR_ALL_TREES = ("learning_rate", "max_depth", "min_leaf_weight", "l2", "column_fraction")


def _not_zero(n_jobs: int) -> int:
    if n_jobs == 0:
        raise ValueError("Give a number of threads, or -1 for all cores.")
    return n_jobs


Jobs = Annotated[int, AfterValidator(_not_zero)] | None


def _as_tuple(hidden: Any) -> Any:
    return (hidden,) if isinstance(hidden, Integral) else hidden


class CommonSettings(Spec):
    """The checked parameters of any estimator. Their descriptions are on the estimator."""

    backend: BackendSpec = Field(default_factory=lambda: default("backend"))
    n_jobs: Jobs = -1

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Self:
        """Check those of an estimator's parameters that are fields here."""
        given = {name: params[name] for name in cls.model_fields if name in params}
        if given.get("backend") is None:
            given.pop("backend", None)
        return cls.parse(given)

    @property
    def chosen_backend(self) -> BackendSpec | None:
        """The backend, if the user named one."""
        return self.backend if "backend" in self.model_fields_set else None


class Settings(CommonSettings):
    """The checked parameters of a fit. None leaves a setting as the preset or spec has it."""

    preset: PresetSpec = DEFAULT_PRESET  # type: ignore[assignment]
    task: TaskSpec | None = None
    hidden: Annotated[tuple[PositiveInt, ...] | None, BeforeValidator(_as_tuple)] = None
    epochs: PositiveInt | None = None
    spec: ModelSpec | None = None
    loss: LossSpec | None = None
    features: tuple[TableLayerSpec, ...] | None = None
    finishers: tuple[FinisherSpec, ...] | None = None
    crosses: bool = True
    learning_rate: PositiveFloat | None = None
    head_rate: PositiveFloat | None = None
    max_depth: PositiveInt | None = None
    min_leaf_weight: NonNegativeFloat | None = None
    l2: NonNegativeFloat | None = None
    column_fraction: Fraction | None = None
    early_stopping: bool | PositiveInt | None = None
    eval_metric: Annotated[str | Callable[..., float] | None, AfterValidator(check_metric)] = None
    bagged: bool | None = None
    time_limit: PositiveFloat | None = None
    warm_start: bool = False
    checkpoint: Path | None = None
    checkpoint_seconds: NonNegativeFloat = 0
    verbose: bool | None = None
    # These can only be checked beside the rows.
    cv: Any = None
    random_state: Any = None
    categorical: Any = None
    text: Any = None
    subject: Any = None
    time: Any = None
    related: Annotated[Any, BeforeValidator(check_related)] = Field(default_factory=dict)
    query: Any = None
    exposure: Any = None
    class_weight: Any = None
    monotone_constraints: Any = None
    interaction_constraints: Any = None

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Self:
        settings = super().of(params)
        if settings.spec and (
            settings.hidden is not None or settings.preset.kind != DEFAULT_PRESET
        ):
            raise SpecError("spec states the whole model, so leave out preset and hidden.")
        if settings.related and settings.interaction_constraints is not None:
            raise SpecError(
                "interaction_constraints can't be kept with related tables, whose features depend "
                "on the key and the time together. Leave one of them unset."
            )
        return settings

    def choose_task(self, role: str, y: Any = None) -> Task[Any]:
        """The task that the user named, or else the first for this role that accepts `y`."""
        specs = [self.task] if self.task else list(map(TaskSpec.parse, default(role)))
        accepting = [each for each in specs[:-1] if each.implementation.accepts(y)]
        task: Task[Any] = [*accepting, specs[-1]][0].build()
        if self.task and task.supports("unsupervised"):
            raise SpecError(f"The {task.spec.kind!r} task ignores y. Use MGBDTAutoencoder.")
        if self.class_weight is not None and not task.supports("categorical"):
            raise SpecError(
                "class_weight needs one class for each row, so it is not for a multi-label target "
                f"or the {task.spec.kind!r} task. Pass sample_weight."
            )
        if task.supports("queries") and (self.query is None or np.ndim(self.query)):
            raise SpecError(
                f"The {task.spec.kind!r} task needs MGBDTRanker(query=...), with the name or "
                "position of the column of X that says which query each row belongs to."
            )
        if self.time is not None and task.supports("queries"):
            raise SpecError(
                "A ranker takes no time=. Leave the date in X, and pass periods as groups."
            )
        if self.query is not None and not task.supports("queries"):
            raise SpecError(
                f"The {task.spec.kind!r} task takes no query, so a ranker can't use it."
            )
        return task

    def constrained_columns(self, schema: Schema) -> dict[int, int]:
        """The sign of each column that predictions must be monotone in, by its position."""
        signs = read_constraints(self.monotone_constraints, schema)
        if schema.exposure in signs:
            name = schema.columns[schema.exposure].name
            raise SpecError(
                f"monotone_constraints names the exposure, {name!r}, but the prediction is always "
                "proportional to it. Leave it free."
            )
        return signs

    def variance_power(self, task: Task[Any], asked: str) -> float | None:
        """That of a loss with a log link, or None for one that depends on differences alone.

        `asked` is what needs to know: "exposure" or "offset".
        """
        if not isinstance(task, NumericTask):
            raise SpecError(f"The {task.spec.kind!r} task takes no {asked}.")
        # The table's size has no say in which loss a preset chooses.
        spec = self.loss or self.model_spec(task.spec.kind, 1000, 10, 1).loss
        loss = spec and spec.build()
        if not loss or (loss.link_name == "identity" and loss.supports("offset")):
            return None
        if loss.link_name != "log" or loss.variance_power is None:
            raise SpecError(
                f"The {loss.spec.kind!r} loss takes no {asked}: it declares neither the trait "
                "'offset' nor a variance power."
            )
        return float(loss.variance_power)

    def model_spec(self, task: str, n_rows: int, n_columns: int, n_targets: int) -> ModelSpec:
        """The user's spec, or the preset's for a table of this size, with these settings in it."""
        chosen = self.backend, self.hidden, self.loss, self.time_limit
        context = PresetContext(task, n_rows, n_columns, n_targets, *chosen)
        spec = self.spec or ModelSpec.parse(self.preset.build().model(context))
        if self.head_rate is not None:
            *hidden, top = spec.layers
            try:
                top = top.replace(rate=self.head_rate)
            except SpecError as error:
                raise SpecError(
                    f"head_rate is for a linear top layer, not {top.kind!r}."
                ) from error
            spec = spec.replace(layers=(*hidden, top))
        spec = spec if self.crosses else spec.rewrite(_without_crosses)
        changes = self._given("loss", "bagged", "features", "finishers")
        if self.time is not None and spec.is_additive:
            raise SpecError(
                "An additive model takes no time=, as its tables couldn't show a trend that "
                "carries on. Leave the date in X, and pass periods as groups."
            )
        if self.time is not None and self.finishers is None:
            changes["finishers"] = _with_time(spec.finishers)
        if self.bagged is False:
            changes["refit"] = 0
        if self.cv is not None:
            changes["members"] = None
        if self.loss is not None:
            changes["branches"] = [branch.replace(loss=None) for branch in spec.branches]
        return self._with_backend(spec.replace(**changes)).rewrite(self._override)

    def _with_backend(self, spec: ModelSpec) -> ModelSpec:
        """Take the spec's own backend out of its parts, if the user has chosen one."""
        if spec.backend is None or self.chosen_backend is None:
            return spec

        def clear(part: Spec) -> Spec:
            is_named = isinstance(part, Growth | ModelSpec) and part.backend == spec.backend
            return part.model_copy(update={"backend": None}) if is_named else part

        return spec.rewrite(clear)

    def _override(self, part: Spec) -> Spec:
        if isinstance(part, Growth):
            return part.replace(**self._given(*_FOR_ALL_TREES))
        if isinstance(part, MaskingSpec):  # `epochs` only lowers its limit. It always stops early.
            return part.replace(epochs=min(part.epochs, self.epochs or part.epochs))
        is_head = isinstance(part, ModelSpec) and part.branches
        if isinstance(part, ChainSpec) and not is_head:
            return part.replace(patience=self._patience(part.patience), **self._given("epochs"))
        return part

    def _patience(self, preset: int | None) -> int | None:
        if self.early_stopping is None:
            return preset
        if self.early_stopping is True:
            return preset or DEFAULT_PATIENCE
        return self.early_stopping or None

    def _given(self, *names: str) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def _without_crosses(part: Spec) -> Spec:
    if not isinstance(part, ChainSpec):
        return part
    kind = LayerSpec.parse(default("category statistics")).kind
    part = part.replace(layers=[layer for layer in part.layers if layer.kind != kind])
    return part.replace(statistics=False) if isinstance(part, ModelSpec) else part


def _with_time(finishers: tuple[FinisherSpec, ...]) -> tuple[FinisherSpec, ...]:
    """With the finisher for later rows, ahead of those that learn the errors that are left."""
    added = FinisherSpec.parse(default("finisher for a time"))
    if any(each.kind == added.kind for each in finishers):
        return finishers
    errors = [each for each in finishers if each.implementation.supports("quantiles")]
    others = [x for x in finishers if x not in errors and not x.implementation.supports("future")]
    return (*others, added, *errors)


def root_key(random_state: Any) -> Key:
    if isinstance(random_state, Integral):
        return Key(0).child(int(random_state))
    if isinstance(random_state, np.random.Generator):
        return Key(int(random_state.integers(2**62)))
    return Key(int(check_random_state(random_state).randint(2**62, dtype=np.int64)))


def saved_params(estimator: Any) -> State:
    """Parameters as plain values. Objects, such as a splitter, are left to their defaults."""
    saved = {}
    for name, value in estimator.get_params(deep=False).items():
        try:
            saved[name] = _plain(value)
        except TypeError:
            continue
    return saved


def _plain(value: Any) -> Any:
    if isinstance(value, Spec):
        return value.to_dict()
    if hasattr(value, "tolist"):
        return _plain(value.tolist())
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, set | frozenset):
        return sorted(map(_plain, value), key=repr)
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(value)
