"""Check an estimator's parameters, and turn them into a `ModelSpec`."""

from collections.abc import Mapping
from dataclasses import replace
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

from mgbdt.errors import SpecError
from mgbdt.registry import default
from mgbdt.runtime import Key
from mgbdt.specs import (
    BackendSpec,
    ChainSpec,
    Growth,
    LossSpec,
    MaskingSpec,
    ModelSpec,
    PresetSpec,
    Spec,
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
    n_jobs: Jobs

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Self:
        """Check those of an estimator's parameters that are fields here."""
        given = {name: params[name] for name in cls.model_fields}
        if given["backend"] is None:
            del given["backend"]
        return cls.parse(given)

    @property
    def chosen_backend(self) -> BackendSpec | None:
        """The backend, if the user named one."""
        return self.backend if "backend" in self.model_fields_set else None


class Settings(CommonSettings):
    """The parameters that shape the model. None leaves a setting as the preset or spec has it."""

    preset: PresetSpec
    hidden: Annotated[tuple[PositiveInt, ...] | None, BeforeValidator(_as_tuple)]
    epochs: PositiveInt | None
    spec: ModelSpec | None
    loss: LossSpec | None
    learning_rate: PositiveFloat | None
    head_rate: PositiveFloat | None
    max_depth: PositiveInt | None
    min_leaf_weight: NonNegativeFloat | None
    l2: NonNegativeFloat | None
    column_fraction: Fraction | None
    early_stopping: bool | PositiveInt | None
    bagged: bool | None
    time_limit: PositiveFloat | None
    warm_start: bool
    checkpoint: Path | None
    checkpoint_seconds: NonNegativeFloat
    verbose: bool | None

    @classmethod
    def of(cls, params: Mapping[str, Any]) -> Self:
        settings = super().of(params)
        if settings.spec and (
            settings.hidden is not None or settings.preset.kind != DEFAULT_PRESET
        ):
            raise SpecError("spec states the whole model, so leave out preset and hidden.")
        return settings

    def model_spec(self, context: PresetContext) -> ModelSpec:
        spec = self.spec or ModelSpec.parse(
            self.preset.build().model(
                replace(context, hidden=self.hidden, loss=self.loss, seconds=self.time_limit)
            )
        )
        if self.head_rate is not None:
            *hidden, top = spec.layers
            try:
                top = top.replace(rate=self.head_rate)
            except SpecError as error:
                raise SpecError(
                    f"head_rate is for a linear top layer, not {top.kind!r}."
                ) from error
            spec = spec.replace(layers=(*hidden, top))
        changes = self._given("loss", "bagged")
        if self.bagged is False:
            changes["refit"] = 0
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
        if isinstance(part, MaskingSpec):  # Its epochs see many copies, and it must stop early.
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
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(value)
