"""LightGBM as a `TreeBackend`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Literal

import numpy as np

from mgbdt.forest import Tree
from mgbdt.importing import round_down
from mgbdt.runtime import available_threads
from mgbdt.specs import Growth
from mgbdt.types import HostArray
from mgbdt_backends.library import Boosting, LibraryBackend, LibrarySpec
from mgbdt_backends.lightgbm.trees import ModelDump, read_tree


class LightGBMSpec(LibrarySpec):
    """LightGBM's trees. Its options go by their main names, not their aliases."""

    kind: Literal["lightgbm"] = "lightgbm"

    owned: ClassVar[Mapping[str, str]] = {
        "rounds": "num_iterations n_estimators",
        "learning_rate": "learning_rate",
        "max_depth": "max_depth",
        "max_bins": "max_bin",
        "l2": "lambda_l2 reg_lambda",
        "min_leaf_weight": "min_sum_hessian_in_leaf min_child_weight",
        "row_fraction": "bagging_fraction bagging_freq subsample",
        "column_fraction": "feature_fraction colsample_bytree",
        "n_jobs": "num_threads n_jobs",
        "random_state": "seed random_state",
    }
    unfit: ClassVar[str] = (
        "linear_tree boosting boosting_type objective num_class boost_from_average reg_sqrt "
        "categorical_feature"
    )
    promises: ClassVar[str] = (
        "monotone_constraints monotone_constraint monotonic_cst mc interaction_constraints "
        "monotone_constraints_method "
        "ignore_column ignore_feature blacklist feature_contri feature_contrib fc fp "
        "feature_penalty forcedsplits_filename"
    )


class LightGBMBackend(LibraryBackend[LightGBMSpec]):
    spec_type = LightGBMSpec
    traits = frozenset({"monotone"})
    library = "lightgbm"

    def bin(self, inputs: HostArray, growth: Growth) -> Any:
        parameters = self._parameters(growth)
        return self.import_library().Dataset(inputs, params=parameters).construct()

    def grow(self, job: Boosting) -> list[Tree]:
        data, residuals, weights, growth, key, signs = job
        n_rows, n_outputs = residuals.shape
        if not any(data.feature_num_bin(at) > 1 for at in range(data.num_feature())):
            return []
        # As "classes" of one booster, all outputs share its set-up, which costs more than a tree.
        parameters = self._parameters(growth) | {"num_class": n_outputs, "seed": key.seed}
        if signs:
            parameters |= {"monotone_constraints": signs, "monotone_constraints_method": "basic"}
        booster = self.import_library().Booster(parameters, data)
        labels, hessians = np.asfortranarray(residuals), np.ones_like(residuals, order="F")
        hessians *= weights[:, None]

        def derivatives(scores: HostArray, _: Any) -> tuple[HostArray, HostArray]:
            gradients = np.subtract(scores.reshape(n_rows, -1), labels, dtype=np.float32)
            gradients *= hessians
            return gradients.ravel("F"), hessians.ravel("F")

        for _ in range(growth.rounds):
            booster.update(fobj=derivatives)
        text = ModelDump.parse(booster.model_to_string())
        if self.spec.options:
            self.spec.require_known(text.settings())
        # A tree without a split holds zero, not the mean.
        grown = [(at, tree) for at, tree in enumerate(text.trees) if tree["num_leaves"] != "1"]
        trees = (read_tree(tree, at % n_outputs) for at, tree in grown)
        return [replace(tree, threshold=round_down(tree.threshold)) for tree in trees]

    def _parameters(self, growth: Growth) -> dict[str, Any]:
        return {
            "objective": "none",
            "metric": "none",
            "learning_rate": growth.learning_rate,
            "max_depth": growth.max_depth,
            "num_leaves": 2**growth.max_depth,
            "max_bin": growth.max_bins,
            "lambda_l2": growth.l2,
            "min_sum_hessian_in_leaf": max(growth.min_leaf_weight, 1e-10),
            "min_data_in_leaf": 1,
            "min_data_in_bin": 1,
            "feature_pre_filter": False,
            "bagging_fraction": growth.row_fraction,
            "bagging_freq": int(growth.row_fraction < 1),
            "feature_fraction": growth.column_fraction,
            "data_random_seed": 1,
            "deterministic": True,
            "force_col_wise": not self.spec.options.get("force_row_wise"),
            "num_threads": available_threads(),
            "verbosity": -1,
            **self.spec.options,
        }
