"""When a fitted model may be trained further."""

from mgbdt.ensemble.model import Model
from mgbdt.errors import DataError, SpecError
from mgbdt.specs import ChainSpec, Growth, ModelSpec, Spec

_REMEDY = "Set warm_start=False to train afresh."


def has_shape(earlier: Model, spec: ModelSpec) -> bool:
    """Whether the spec differs from the model's only in settings that steer training."""
    return _shape(earlier.spec) == _shape(spec)


def check_settings(earlier: Model, spec: ModelSpec) -> None:
    if not has_shape(earlier, spec):
        raise SpecError(
            "A warm start can change epochs, patience, rates, the backend and how trees grow, but "
            f"these settings describe a model of another shape. {_REMEDY}"
        )
    trained = [
        (len(member.networks[chain.name].history["train"]), chain.epochs)
        for member in earlier.members
        for chain in spec.chains
    ]
    if all(done >= limit for done, limit in trained):
        raise SpecError(
            f"This model has trained for {max(trained)[0]} epochs. A warm start counts those "
            f"too, so raise epochs above that. {_REMEDY}"
        )


def check_other_rows(spec: ModelSpec, holds_out: bool) -> None:
    """Rows that the model has learned from would flatter any validation or statistic."""
    if spec.is_composite or holds_out:
        raise DataError(
            "This model validates on inner folds, so a warm start needs the rows, weights and "
            "folds of the first fit. Only a single chain without crosses can go on with "
            f"other rows, given an eval_set or early_stopping=False. {_REMEDY}"
        )


def _shape(spec: ModelSpec) -> Spec:
    """The spec without the settings that only steer training."""

    def blank(part: Spec) -> Spec:
        free = {"rate", "backend"} & set(type(part).model_fields)
        if isinstance(part, Growth):
            free |= set(Growth.model_fields)
        if isinstance(part, ChainSpec):
            free |= {"epochs", "patience", "min_gain"}
        return part.model_copy(update=dict.fromkeys(free))

    return spec.rewrite(blank)
