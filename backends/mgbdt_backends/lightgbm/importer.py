"""Import a fitted LightGBM model."""

from copy import deepcopy
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.importing import Reader, narrow_thresholds
from mgbdt.interfaces.importer import Ensemble, Importer, signs
from mgbdt.specs import ImporterSpec
from mgbdt_backends.lightgbm.trees import ModelDump, Section, numbers, read_tree

_UNLINKED = ("regression", "regression_l1", "huber", "fair", "quantile", "mape")
_LINKED = ("poisson", "gamma", "tweedie", "cross_entropy", "binary")
_LINKS: dict[str, Any] = {
    **dict.fromkeys(("poisson", "gamma", "tweedie"), "log"),
    **dict.fromkeys(("binary", "cross_entropy"), "logit"),
    "multiclass": "softmax",
}


class LightGBMImporterSpec(ImporterSpec):
    kind: Literal["lightgbm"] = "lightgbm"


class LightGBMImporter(Importer[LightGBMImporterSpec]):
    spec_type = LightGBMImporterSpec
    library = "lightgbm"
    suffixes = (".txt", ".lgb")

    def convert(self, model: Any) -> Ensemble:
        lightgbm = self.import_library()
        booster = model.booster_ if isinstance(model, lightgbm.LGBMModel) else model
        if not isinstance(booster, lightgbm.Booster):
            raise SpecError(f"A {type(model).__name__} is not one fitted LightGBM model.")
        text = ModelDump.parse(booster.model_to_string())  # This stops at the best iteration.
        settings, n_outputs = text.settings(), int(text.header["num_tree_per_iteration"])
        trees = [read_tree(tree, at % n_outputs) for at, tree in enumerate(text.trees)]
        trees, cuts = narrow_thresholds(trees)
        objective = text.header.get("objective", "custom")
        is_averaged = "average_output" in text.header
        is_plain = objective == "regression" and _has_plain_leaves(settings)
        l2, base = float(settings.get("lambda_l2", 0)), np.zeros(n_outputs)
        if is_averaged:
            share = n_outputs / len(trees)
            trees = [replace(tree, values=np.multiply(tree.values, share)) for tree in trees]
        elif is_plain and settings["boost_from_average"] == "1" and trees:
            base[0] = _mean_label(text.trees[0], l2)
            trees[0] = replace(trees[0], values=np.subtract(trees[0].values, base))

        names = tuple(booster.feature_name())
        reader = Reader(
            len(names),
            None if names == tuple(f"Column_{at}" for at in range(len(names))) else names,
            underscores=True,
            unplaced_levels=booster.pandas_categorical or (),
            takes_codes=True,
            cuts=cuts,
            rounds_integers=True,
        )
        is_custom_regressor = objective == "custom" and isinstance(model, lightgbm.LGBMRegressor)
        loss, *options = objective.split()
        powers = {"gamma": 2, "tweedie": settings.get("tweedie_variance_power", 1.5)}
        classes = None
        if isinstance(model, lightgbm.LGBMClassifier):
            classes = model.classes_
        elif model is booster and loss in ("binary", "multiclass"):
            classes = np.arange(max(n_outputs, 2))
        return Ensemble(
            Forest.from_trees(trees, len(names), base),
            reader,
            "averaged" if is_averaged else "boosted",
            is_regressor=(loss in (*_UNLINKED, *_LINKED) and classes is None)
            or is_custom_regressor,
            has_identity_link=objective in _UNLINKED or is_custom_regressor,
            is_least_squares=is_plain,
            learning_rate=1.0 if is_averaged else float(settings.get("learning_rate", 1)),
            l2=l2,
            link=_LINKS.get(loss),
            score_scale=float(options[0].removeprefix("sigmoid:")) if loss == "binary" else 1.0,
            variance_power=float(powers.get(loss, 1)),
            classes=classes,
            monotone=signs(text.header.get("monotone_constraints", "").split()),
        )

    def with_leaves(self, model: Any, forest: Forest) -> Any:
        copy, is_estimator = deepcopy(model), isinstance(model, self.import_library().LGBMModel)
        given, booster = (each.booster_ if is_estimator else each for each in (model, copy))
        booster.best_iteration = given.best_iteration  # A copy forgets it.
        is_averaged = "average_output" in ModelDump.parse(given.model_to_string(1)).header
        rounds = forest.n_trees // forest.n_outputs if is_averaged else 1
        for tree in range(forest.n_trees):
            start = forest.base[0] if tree == 0 else 0
            values = np.ravel(forest.tree(tree).values).astype(np.float64) * rounds + start
            for leaf, value in enumerate(values.tolist()):
                booster.set_leaf_output(tree, leaf, value)
        return copy

    def load(self, path: Path) -> Any:
        return self.import_library().Booster(model_file=path)


def _has_plain_leaves(settings: Section) -> bool:
    if settings.get("boosting") != "gbdt" or settings.get("data_sample_strategy") == "goss":
        return False
    off = ("lambda_l1", "max_delta_step", "path_smooth", "use_quantized_grad")
    is_bagged = float(settings["bagging_fraction"]) < 1 and int(settings["bagging_freq"]) > 0
    return (
        not any(float(settings.get(name, 0)) for name in off)
        and not is_bagged
        and "1" not in settings["monotone_constraints"]
        # Leaves below a split on a set of categories have a penalty of their own.
        and not (settings.get("categorical_feature") and float(settings["cat_l2"]))
    )


def _mean_label(first_tree: Section, l2: float) -> float:
    """The start that LightGBM folded into its first tree, whose residuals sum to zero."""
    values = numbers(first_tree, "leaf_value")
    weights = numbers(first_tree, "leaf_weight") + l2 if len(values) > 1 else None
    return float(np.average(values, weights=weights))
