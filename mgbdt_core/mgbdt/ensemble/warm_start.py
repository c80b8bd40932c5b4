"""When a fitted model may be trained further, or a checkpoint carried on from."""

from typing import Any

from mgbdt.ensemble.model import Model
from mgbdt.ensemble.provenance import Provenance
from mgbdt.errors import DataError, SpecError
from mgbdt.specs import ChainSpec, Growth, ModelSpec, Spec
from mgbdt.training.checkpoint import Checkpoint

_REMEDY = "Set warm_start=False to train afresh."


def has_shape(earlier: Model, spec: ModelSpec) -> bool:
    """Whether the spec differs from the model's only in settings that steer training."""
    return _shape(earlier.spec) == _shape(spec)


def check_start(
    spec: ModelSpec,
    origin: Provenance,
    earlier: Model | None,
    checkpoint: Checkpoint | None,
    holds_out: bool,
    settings: list[Any],
) -> None:
    """Make sure that the earlier model and the checkpoint, if there are any, suit this fit."""
    if earlier is not None:
        _check_settings(earlier, spec)
        if earlier.origin and earlier.origin.digest != origin.digest:
            _check_other_rows(spec, holds_out)
    if checkpoint is not None:
        identity = {
            "settings": [spec.to_dict(), *settings],
            "warm start": earlier and earlier.histories()["train"],
            "rows or inner folds": origin.digest,
        }
        checkpoint.claim(origin.key, identity)


def _check_settings(earlier: Model, spec: ModelSpec) -> None:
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


def _check_other_rows(spec: ModelSpec, holds_out: bool) -> None:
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
        if isinstance(part, ModelSpec):  # They are fitted afresh.
            free.add("finishers")
        return part.model_copy(update=dict.fromkeys(free))

    return spec.rewrite(blank)
