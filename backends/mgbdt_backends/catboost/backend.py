"""CatBoost as a `TreeBackend`."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Tree
from mgbdt.runtime import available_threads
from mgbdt.specs import Growth
from mgbdt.types import HostArray
from mgbdt_backends.catboost.trees import export, read_trees
from mgbdt_backends.library import Boosting, LibraryBackend, LibrarySpec, output_groups

_BINNING_OPTIONS = ("nan_mode", "feature_border_type", "per_float_feature_quantization")


class CatBoostSpec(LibrarySpec):
    """CatBoost's symmetric trees."""

    kind: Literal["catboost"] = "catboost"

    owned: ClassVar[Mapping[str, str]] = {
        "rounds": "iterations n_estimators num_boost_round num_trees",
        "learning_rate": "learning_rate eta",
        "max_depth": "depth max_depth",
        "max_bins": "border_count max_bin",
        "l2": "l2_leaf_reg reg_lambda",
        "row_fraction": "subsample",
        "column_fraction": "rsm colsample_bylevel",
        "n_jobs": "thread_count",
        "random_state": "random_seed random_state",
    }
    unfit: ClassVar[str] = (
        "loss_function objective boost_from_average cat_features text_features embedding_features "
        "model_shrink_rate posterior_sampling"
    )
    promises: ClassVar[str] = (
        "monotone_constraints ignored_features feature_weights fixed_binary_splits"
    )


@dataclass
class _Table:
    inputs: HostArray
    binned: Any = None
    """A pool for trees of one output."""


class CatBoostBackend(LibraryBackend[CatBoostSpec]):
    spec_type = CatBoostSpec
    traits = frozenset({"vector_leaves", "monotone"})
    library = "catboost"

    def bin(self, inputs: HostArray, growth: Growth) -> _Table:
        if growth.learning_rate > 1:
            raise SpecError("CatBoost takes a learning_rate of at most 1.")
        return _Table(np.asfortranarray(inputs))

    def grow(self, job: Boosting) -> list[Tree]:
        data, residuals, weights, growth, key, signs = job
        catboost, trees = self.import_library(), []
        for outputs in output_groups(growth, residuals.shape[1]):
            width = outputs.stop - outputs.start
            parameters = {
                "loss_function": "MultiRMSE" if width > 1 else "RMSE",
                "l2_leaf_reg": growth.l2 / float(weights.mean()),  # CatBoost multiplies by this.
                "random_seed": key.child(outputs.start).seed,
                **self._parameters(growth),
            }
            if signs:  # CatBoost would then shrink earlier trees by default.
                parameters |= {"monotone_constraints": signs, "model_shrink_rate": 0}
            try:
                pool = self._pool(data, residuals[:, outputs], growth).set_weight(weights)
                model = catboost.CatBoost(parameters).fit(pool)
            except catboost.CatBoostError as error:
                if not self.spec.options:
                    raise
                raise SpecError(f"CatBoost fails with {self.spec.options}: {error}") from error
            trees += read_trees(export(model), outputs.start)
        return trees

    def _pool(self, table: _Table, residuals: HostArray, growth: Growth) -> Any:
        make = partial(self.import_library().Pool, table.inputs, thread_count=available_threads())
        if residuals.shape[1] > 1:
            return make(residuals)
        # A binned pool keeps its labels, but takes a new baseline if that is one column.
        if table.binned is None:
            pool = make(np.zeros(len(residuals)))
            given = {name: self.spec.options.get(name) for name in _BINNING_OPTIONS}
            pool.quantize(border_count=growth.max_bins - 1, **given)
            table.binned = pool
        return table.binned.set_baseline(-residuals)

    def _parameters(self, growth: Growth) -> dict[str, Any]:
        is_sampled = growth.row_fraction < 1
        return {
            "iterations": growth.rounds,
            "learning_rate": growth.learning_rate,
            "depth": growth.max_depth,
            "border_count": growth.max_bins - 1,
            "rsm": growth.column_fraction,
            "bootstrap_type": "Bernoulli" if is_sampled else "No",
            **({"subsample": growth.row_fraction} if is_sampled else {}),
            "boosting_type": "Plain",
            "score_function": "L2",
            "random_strength": 0,
            "leaf_estimation_iterations": 1,
            "boost_from_average": False,
            "allow_const_label": True,
            "has_time": True,  # Spares a shuffle.
            "metric_period": growth.rounds,
            "thread_count": available_threads(),
            "allow_writing_files": False,
            "logging_level": "Silent",
            **self.spec.options,
        }
