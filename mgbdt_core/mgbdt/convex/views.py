"""Find the `LeafView` of a fitted or a saved model."""

from dataclasses import replace
from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.importing import ImportedForest, Reader, import_ensemble
from mgbdt.interfaces.convex import ForestLeaves, HasLeaves, LeafView, Link
from mgbdt.interfaces.importer import Ensemble
from mgbdt.leaves.boxes import Geometry
from mgbdt.leaves.view import Averaging, Boosted, Signs
from mgbdt.storage.saveable import restore_model
from mgbdt.types import State

MIN_ORDERED_SPLITS = 10
"""A feature with this many splits is hardly ever monotone in every tree by chance."""


def leaf_view(model: Any, approximate: bool = False) -> LeafView:
    """Any fitted model that can be corrected, or a `SpecError` that says why not.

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
    found = import_ensemble(model)
    link = Link(found.link or "identity", found.variance_power, found.classes, found.threshold)
    has_task = found.is_regressor or found.classes is not None
    if not has_task and found.link == "logit" and found.forest.n_outputs > 1:
        raise SpecError(
            f"This {type(model).__name__} can't be corrected, as it predicts several labels at "
            "once. Fit a model for each label."
        )
    if not (has_task and (found.link or found.has_identity_link) and _fits(link, found.forest)):
        raise SpecError(
            f"This {type(model).__name__} can't be corrected. That takes a regressor, or a "
            "classifier of one target, whose link is the identity, log, logit or softmax."
        )
    if link.name == "softmax" and found.forest.n_outputs == 2:
        link = replace(link, name="logit")
    view = ForestLeaves(
        found.forest, found.reader, link=link, scale=found.score_scale, monotone=_promised(found)
    )
    replaced = float((found.forest.base @ view.readout)[0]) * found.offset_replaces_base
    view = replace(view, offset_line=(found.score_scale, -replaced))
    if not (link.is_plain and (found.is_least_squares or approximate)):
        return view
    rule: Averaging | Boosted = Averaging()
    if found.kind == "boosted":
        rule = Boosted(learning_rate=found.learning_rate, l2=found.l2)
    return replace(view, rule=rule, bootstrap_counts=found.bootstrap_counts)


def plain_view(model: Any) -> LeafView:
    """The view of a regressor whose scores are its predictions, and which promises no order."""
    if not (view := leaf_view(model)).link.is_plain:
        raise SpecError(
            f"This {type(model).__name__} doesn't predict the plain sum of its leaves. Use a "
            "regressor without a link function."
        )
    if view.monotone or (view.estimator is not None and any(view.estimator.spec_.signs)):
        raise SpecError(
            "An ensemble's monotone constraints wouldn't hold in this estimator's predictions. "
            "Leave them out, or correct the fitted ensemble with regularize, which keeps them."
        )
    return view


def restore_view(state: State) -> LeafView:
    """The reverse of `LeafView.state`."""
    view: LeafView
    if "layers" in state:
        if not isinstance(estimator := restore_model(state["layers"]), HasLeaves):
            raise ValueError("the corrected model has no leaves")
        view = estimator.leaf_view()
    else:
        forest, reader = state["forest"], Reader.from_state(state["reader"])
        link, scale = Link.from_state(state["link"]), float(state["scale"])
        slope, shift = map(float, state["offset_line"])
        if not isinstance(forest, Forest) or forest.n_inputs != reader.n_inputs:
            raise ValueError("the forest doesn't match its table reader")
        if not (_fits(link, forest) and np.isfinite([scale, slope, shift]).all()):
            raise ValueError("the forest doesn't match its link")
        view = ForestLeaves(forest, reader, link=link, scale=scale, offset_line=(slope, shift))
    signs = {int(at): list(map(int, each)) for at, each in state["monotone"].items()}
    if not all(0 <= at < len(view.columns) for at in signs):
        raise ValueError("a monotone column doesn't exist")
    return view.promising(view.link.lower, view.link.upper, signs)


def _fits(link: Link, forest: Forest) -> bool:
    """Whether the forest has an output for each class, or one for two."""
    if link.classes is None:
        return link.name != "softmax"
    if link.name == "logit":
        return len(link.classes) == 2 and forest.n_outputs <= 2
    return link.name != "log" and len(link.classes) == forest.n_outputs > 1


def _promised(found: Ensemble) -> Signs:
    """The model's monotone features, which are read from its leaves if it has no record."""
    if found.monotone is not None:
        return {at: [sign] for at, sign in found.monotone.items()}
    forest = found.forest
    counts = np.bincount(forest.feature, minlength=forest.n_inputs)
    possible = {at: {1, -1} for at in np.flatnonzero(counts >= MIN_ORDERED_SPLITS).tolist()}
    for tree in map(forest.tree, range(forest.n_trees)):
        if not possible:
            break
        geometry, values = Geometry(tree), np.asarray(tree.values)
        for at in possible:
            low, high = geometry.neighbours(at).T
            possible[at] -= set(np.sign(values[low] - values[high]).ravel().tolist())
        possible = {at: signs for at, signs in possible.items() if signs}
    is_number = set(possible) - set(found.reader.levels)
    return {at: list(possible[at]) for at in sorted(is_number) if len(possible[at]) == 1}
