"""XGBoost as a `TreeBackend`."""

import json
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np

from mgbdt.forest import Tree
from mgbdt.runtime import Key, available_threads
from mgbdt.specs import Growth
from mgbdt.types import HostArray
from mgbdt_backends.library import Boosting, LibraryBackend, LibrarySpec, output_groups
from mgbdt_backends.xgboost.trees import read_trees


class XGBoostSpec(LibrarySpec):
    """XGBoost's histogram trees."""

    kind: Literal["xgboost"] = "xgboost"

    owned: ClassVar[Mapping[str, str]] = {
        "rounds": "n_estimators num_boost_round",
        "learning_rate": "eta learning_rate",
        "max_depth": "max_depth",
        "max_bins": "max_bin",
        "l2": "lambda reg_lambda",
        "min_leaf_weight": "min_child_weight",
        "outputs_per_tree": "multi_strategy num_target",
        "row_fraction": "subsample",
        "column_fraction": "colsample_bytree",
        "n_jobs": "nthread n_jobs",
        "random_state": "seed random_state",
    }
    unfit: ClassVar[str] = (
        "booster objective base_score boost_from_average num_class scale_pos_weight process_type "
        "updater missing enable_categorical feature_types"
    )
    promises: ClassVar[str] = "monotone_constraints interaction_constraints"


class XGBoostBackend(LibraryBackend[XGBoostSpec]):
    spec_type = XGBoostSpec
    traits = frozenset({"vector_leaves", "monotone"})
    library = "xgboost"

    def bin(self, inputs: HostArray, growth: Growth) -> Any:
        xgboost, threads = self.import_library(), available_threads()
        if self.spec.options.get("tree_method", "hist") not in ("hist", "auto"):
            return xgboost.DMatrix(inputs, nthread=threads)
        return xgboost.QuantileDMatrix(inputs, max_bin=growth.max_bins, nthread=threads)

    def grow(self, job: Boosting) -> list[Tree]:
        data, residuals, weights, growth, key, signs = job
        n_outputs = residuals.shape[1]
        data.set_weight(weights)
        is_separate = growth.tree_width(n_outputs) == 1
        trees = []
        for outputs in [slice(0, n_outputs)] if is_separate else output_groups(growth, n_outputs):
            scale = _magnification(residuals[:, outputs])
            data.set_label(residuals[:, outputs] * scale)
            is_vector = not is_separate and outputs.stop - outputs.start > 1
            for tree in self._train(data, growth, is_vector, key.child(outputs.start), signs):
                first, values = tree.first_output + outputs.start, np.divide(tree.values, scale)
                trees.append(replace(tree, values=values, first_output=first))
        return trees

    def _train(
        self, data: Any, growth: Growth, is_vector: bool, key: Key, signs: list[int] | None
    ) -> list[Tree]:
        parameters = {
            "tree_method": "hist",
            "base_score": 0.0,
            "disable_default_eval_metric": True,
            "multi_strategy": "multi_output_tree" if is_vector else "one_output_per_tree",
            "eta": growth.learning_rate,
            "max_depth": growth.max_depth,
            "max_bin": growth.max_bins,
            "lambda": growth.l2,
            "min_child_weight": growth.min_leaf_weight,
            "subsample": growth.row_fraction,
            "colsample_bytree": growth.column_fraction,
            "nthread": available_threads(),
            "seed": key.seed,
        }
        if signs:
            parameters["monotone_constraints"] = tuple(signs)
        booster = self.import_library().Booster(parameters | self.spec.options, [data])
        if self.spec.options:
            known: set[str] = {"verbosity"}
            json.loads(booster.save_config(), object_hook=known.update)
            self.spec.require_known(known)
        for done in range(growth.rounds):
            booster.update(data, done)
        return read_trees(json.loads(booster.save_raw("json"))["learner"])


def _magnification(residuals: HostArray) -> float:
    """XGBoost drops gains under 1e-6, which is all of them beside one huge outlier."""
    sample = np.abs(residuals[:: len(residuals) // 256 + 1])
    typical = float(np.median(sample[sample > 0])) if sample.any() else 1.0
    return 1.0 if typical > 2**-6 else 2.0 ** min(-math.frexp(typical)[1], 40)
