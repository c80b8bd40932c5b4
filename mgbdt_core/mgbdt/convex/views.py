"""Find the `LeafView` of a fitted or a saved model."""

from typing import Any

from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.importing import ImportedForest, Reader, import_ensemble
from mgbdt.interfaces.convex.leaves import Averaging, Boosted, ForestLeaves, HasLeaves, LeafView
from mgbdt.storage.saveable import restore_model
from mgbdt.types import State


def leaf_view(model: Any, approximate: bool = False) -> LeafView:
    """Any fitted regressor that can be corrected, or a `SpecError` that says why not.

    With `approximate`, leaves are treated as plain squared-loss ones whatever the settings say.
    """
    if isinstance(model, LeafView):
        return model
    if isinstance(model, HasLeaves):
        return model.leaf_view()
    if isinstance(model, ImportedForest):
        return ForestLeaves(model.plain, model.reader)
    if isinstance(model, Forest):
        return ForestLeaves(model, Reader(model.n_inputs))
    ensemble = import_ensemble(model)
    if not (ensemble.is_regressor and ensemble.has_identity_link):
        raise SpecError(
            f"This {type(model).__name__} doesn't predict the plain sum of its leaves. Only a "
            "regressor without a link function can be corrected."
        )
    if not (ensemble.is_least_squares or approximate):
        return ForestLeaves(ensemble.forest, ensemble.reader)
    rule: Averaging | Boosted = Averaging()
    if ensemble.kind == "boosted":
        rule = Boosted(learning_rate=ensemble.learning_rate, l2=ensemble.l2)
    return ForestLeaves(ensemble.forest, ensemble.reader, rule, ensemble.bootstrap_counts)


def restore_view(state: State) -> LeafView:
    if "layers" in state:
        if not isinstance(estimator := restore_model(state["layers"]), HasLeaves):
            raise ValueError("the corrected model has no leaves")
        return estimator.leaf_view()
    forest, reader = state["forest"], Reader.from_state(state["reader"])
    if not isinstance(forest, Forest) or forest.n_inputs != reader.n_inputs:
        raise ValueError("the forest doesn't match its table reader")
    return ForestLeaves(forest, reader)
