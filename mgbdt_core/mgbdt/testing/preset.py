"""`check_preset`."""

from itertools import product
from typing import Any

from mgbdt.errors import SpecError
from mgbdt.interfaces import Preset, PresetContext
from mgbdt.specs import BackendSpec, ComponentSpec, ModelSpec, PresetSpec, TaskSpec
from mgbdt.testing.harness import ConformanceError, require, subject
from mgbdt.testing.models import TASKS, check_estimator
from mgbdt.training.resolve import resolve

SHAPES = ((2, 1), (500, 8), (10**6, 3000))
"""Rows and columns, from the least that can be fitted to more than most tables have."""


def check_preset(preset: Any) -> None:
    """Raise `ConformanceError` unless a preset gives a sound model for all data that it accepts.

    Parameters
    ----------
    preset : str, dict, PresetSpec or type
        The preset. It may refuse some data, by raising `SpecError`.
    """
    with subject(PresetSpec, preset) as spec:
        models = _models(spec.build())
        require(models, "A preset must accept some data.")
        if (stand_in := spec.build().for_shards()) != spec:
            for model in _models(stand_in.build()).values():
                require(_suits_shards(model), "for_shards must give a preset that trains on them.")
        for task in TASKS:
            if any(context.task == task for context in models):
                check_estimator(task, preset=spec, epochs=4, cv=2)


def _models(preset: Preset[Any]) -> dict[PresetContext, ModelSpec]:
    backend, models = BackendSpec.parse("native"), {}
    for task, (n_rows, n_columns), hidden in product(TASKS, SHAPES, (None, (4, 4))):
        for n_targets in {"classes": (2, 5), "labels": (3,), "numbers": (1, 3)}.get(
            task, (n_columns,)
        ):
            context = PresetContext(task, n_rows, n_columns, n_targets, backend, hidden)
            try:
                settings = preset.model(context)
            except SpecError:
                continue
            require(settings == preset.model(context), "One context must give one model.")
            try:
                spec = ModelSpec.parse(settings)
                models[context] = resolve(
                    spec, backend, TaskSpec.parse(task).build(), n_columns, n_targets
                )
            except SpecError as error:
                raise ConformanceError(f"The model must suit {context}. {error}") from error
    return models


def _suits_shards(model: ModelSpec) -> bool:
    sharded = (part for part in model.walk() if part not in model.stem)
    parts = [part.implementation for part in sharded if isinstance(part, ComponentSpec)]
    handling_rows = [part for part in parts if "shards" in part.known_traits]
    return not model.is_composite and all(part.supports("shards") for part in handling_rows)
