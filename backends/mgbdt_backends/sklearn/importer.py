"""Import scikit-learn's fitted trees, forests and gradient boosting."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import replace
from functools import partial
from importlib import import_module
from typing import Any, Literal

import numpy as np
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.importing import Reader, leaf_nodes, narrow_thresholds
from mgbdt.interfaces.importer import Ensemble, Importer, signs
from mgbdt.specs import ImporterSpec
from mgbdt.types import HostArray
from mgbdt_backends.sklearn.trees import read_histogram_tree, read_tree


class SklearnImporterSpec(ImporterSpec):
    kind: Literal["sklearn"] = "sklearn"


class SklearnImporter(Importer[SklearnImporterSpec]):
    spec_type = SklearnImporterSpec

    @classmethod
    def accepts(cls, model: object) -> bool:
        families = ("RandomForest", "ExtraTrees", "GradientBoosting", "HistGradientBoosting")
        return _is(model, "tree", "DecisionTree") or _is(model, "ensemble", *families)

    def convert(self, model: Any) -> Ensemble:
        check_is_fitted(model)
        reader = Reader(int(model.n_features_in_), _names(model))
        if _is(model, "ensemble", "HistGradientBoosting"):
            found = _histogram_boosting(model, reader)
        elif _is(model, "ensemble", "GradientBoosting"):
            found = _boosting(model, reader)
        else:
            found = _average(model, reader)
        classes = None if is_regressor(model) else model.classes_
        return replace(
            found, is_regressor=classes is None, classes=classes, monotone=_monotone(model)
        )

    def with_leaves(self, model: Any, forest: Forest) -> Any:
        copy = deepcopy(model)
        leaves = (np.asarray(forest.tree(at).values, np.float64) for at in range(forest.n_trees))
        if _is(copy, "ensemble", "HistGradientBoosting"):
            for nodes in (each.nodes for predictors in copy._predictors for each in predictors):
                left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(int))
                nodes["value"][leaf_nodes(left, nodes["right"])] = next(leaves)[:, 0]
            return copy
        members: Any = getattr(copy, "estimators_", [copy])
        is_boosted = _is(copy, "ensemble", "GradientBoosting")
        scale = copy.learning_rate if is_boosted else 1 / len(members)
        for member, values in zip(members.flat if is_boosted else members, leaves, strict=True):
            nodes = member.tree_
            places = leaf_nodes(nodes.children_left, nodes.children_right)
            nodes.value[places] = values.reshape(-1, *nodes.value.shape[1:]) / scale
        return copy


def _is(model: object, module: str, *families: str) -> bool:
    # Imported late, because loading any plugin loads this file.
    classes = vars(import_module(f"sklearn.{module}"))
    names = (family + task for family in families for task in ("Regressor", "Classifier"))
    return isinstance(model, tuple(classes[name] for name in names))


def _names(model: Any) -> tuple[str, ...] | None:
    return tuple(model.feature_names_in_) if hasattr(model, "feature_names_in_") else None


def _monotone(model: Any) -> dict[int, int]:
    stated = getattr(model, "monotonic_cst", None)
    if isinstance(stated, dict):
        stated = [stated.get(name, 0) for name in model.feature_names_in_]
    return signs(() if stated is None else stated)


def _average(model: Any, reader: Reader) -> Ensemble:
    if not is_regressor(model) and model.n_outputs_ > 1:
        raise SpecError("A classifier of several targets has no one matrix of raw scores.")
    members = getattr(model, "estimators_", [model])
    trees = [read_tree(member, 1 / len(members)) for member in members]
    has_means = model.criterion != "absolute_error" and model.monotonic_cst is None
    has_bootstrap = getattr(model, "bootstrap", False)
    return Ensemble(
        Forest.from_trees(trees, reader.n_inputs, np.zeros(np.shape(trees[0].values)[1])),
        reader,
        "averaged",
        has_identity_link=True,
        is_least_squares=has_means and getattr(model, "class_weight", None) is None,
        bootstrap_counts=partial(_bootstrap_counts, model) if has_bootstrap else None,
    )


def _bootstrap_counts(model: Any) -> Iterator[HostArray]:
    for drawn in model.estimators_samples_:
        yield np.bincount(drawn, minlength=model._n_samples)


def _boosting(model: Any, reader: Reader) -> Ensemble:
    if model.init not in (None, "zero"):
        raise SpecError(f"A forest starts from a constant, not from init={model.init!r}.")
    trees = [
        read_tree(member, model.learning_rate, output)
        for members in model.estimators_
        for output, member in enumerate(members)
    ]
    base = model._raw_predict_init(np.zeros((1, reader.n_inputs), np.float32))[0]
    sees_all_rows = model.subsample == 1 and model.n_iter_no_change is None
    return _boosted(model, Forest.from_trees(trees, reader.n_inputs, base), reader, sees_all_rows)


def _histogram_boosting(model: Any, reader: Reader) -> Ensemble:
    columns, levels = np.arange(reader.n_inputs), {}
    if model.is_categorical_ is not None:
        # The model encodes its categorical columns, and moves them to the front.
        columns = np.argsort(~model.is_categorical_, kind="stable")
        known = model._preprocessor.named_transformers_["encoder"].categories_
        for column, values in zip(columns.tolist(), known, strict=False):
            levels[column] = [value for value in values.tolist() if value == value]
    trees, cuts = narrow_thresholds(
        [
            read_histogram_tree(predictor, columns, output)
            for predictors in model._predictors
            for output, predictor in enumerate(predictors)
        ]
    )
    forest = Forest.from_trees(trees, reader.n_inputs, np.ravel(model._baseline_prediction))
    holds_out = model.do_early_stopping_ and model.validation_fraction is not None
    is_plain = model.monotonic_cst is None and not holds_out
    return _boosted(model, forest, replace(reader, levels=levels, cuts=cuts), is_plain)


def _boosted(model: Any, forest: Forest, reader: Reader, has_plain_leaves: bool) -> Ensemble:
    """What follows from the loss, which both kinds of gradient boosting name alike."""
    link: Any = "log" if model.loss in ("poisson", "gamma") else None
    if model.loss in ("log_loss", "exponential"):
        link = "logit" if len(model.classes_) == 2 else "softmax"
    return Ensemble(
        forest,
        reader,
        "boosted",
        has_identity_link=model.loss in ("squared_error", "absolute_error", "quantile", "huber"),
        is_least_squares=model.loss == "squared_error" and has_plain_leaves,
        learning_rate=model.learning_rate,
        l2=getattr(model, "l2_regularization", 0.0),
        link=link,
        score_scale=2.0 if model.loss == "exponential" else 1.0,
        variance_power=2.0 if model.loss == "gamma" else 1.0,
    )
