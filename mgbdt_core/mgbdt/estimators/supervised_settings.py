"""The checked parameters that only a classifier and a regressor have."""

from collections.abc import Callable
from typing import Annotated, Any

from pydantic import AfterValidator

from mgbdt.data.monotone import read_constraints
from mgbdt.data.tables import Schema
from mgbdt.data.targets import TargetSchema
from mgbdt.errors import SpecError
from mgbdt.estimators.eval_metric import check_metric, make_metric
from mgbdt.estimators.settings import Settings
from mgbdt.specs import ModelSpec
from mgbdt.training.fitting import Dataset
from mgbdt.training.monitor import Metric


class SupervisedSettings(Settings):
    """The settings of a model that predicts a target."""

    monotone_constraints: Any
    eval_metric: Annotated[str | Callable[..., float] | None, AfterValidator(check_metric)]


def constrained_columns(settings: Settings, schema: Schema) -> dict[int, int]:
    """The sign of each column that predictions must be monotone in, by its position."""
    given = settings.monotone_constraints if isinstance(settings, SupervisedSettings) else None
    signs = read_constraints(given, schema)
    if schema.exposure in signs:
        raise SpecError(
            f"monotone_constraints names the exposure, {schema.columns[schema.exposure].name!r}, "
            "but the prediction is always proportional to it. Leave it free."
        )
    return signs


def chosen_metric(
    settings: Settings,
    target_schema: TargetSchema,
    spec: ModelSpec,
    data: Dataset,
    has_eval_set: bool,
) -> Metric | None:
    """What to measure on validation rows, beside their loss."""
    if not isinstance(settings, SupervisedSettings) or settings.eval_metric is None:
        return None
    if not (has_eval_set or spec.holds_out):
        raise SpecError(
            "This fit has no validation rows for eval_metric. Pass an eval_set, or set "
            "early_stopping=True."
        )
    return make_metric(settings.eval_metric, target_schema, data, spec.build_loss())
