"""`LayeredLeaves`: the `LeafView` of a multi-layered model."""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from mgbdt.ensemble.leaves import linear_parts
from mgbdt.errors import SpecError
from mgbdt.interfaces.convex.leaves import Block, LeafView
from mgbdt.storage.saveable import dump_model
from mgbdt.types import HostArray, State


class LayeredLeaves(LeafView):
    """The tree layers that reach a fitted estimator's scores linearly."""

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self._parts, self.is_complete = linear_parts(estimator.model_)
        if not self._parts or estimator.spec_.build_loss().supports("non_negative"):
            raise SpecError(
                "No tree layer reaches this model's predictions linearly. That takes trees at the "
                "top or under linear layers, and a loss without a link function."
            )

    def predict(self, X: Any) -> HostArray:
        predictions = np.asarray(self.estimator.predict(X), np.float64)
        return predictions.reshape(len(predictions), -1)

    def representation(self, X: Any) -> HostArray:
        return np.asarray(self.estimator.transform(X))

    def blocks(self, X: Any) -> list[Block]:
        encoded, spread = self.estimator.encode(X), self.estimator._target_schema.scaling.spread
        return [
            Block(part.booster.forest, part.inputs(encoded), part.gain * spread)
            for part in self._parts
        ]

    def with_values(self, values: Sequence[HostArray]) -> LeafView:
        copy = deepcopy(self.estimator)
        for part, leaves in zip(linear_parts(copy.model_)[0], values, strict=True):
            part.booster.restore({"forests": [part.booster.forest.with_values(leaves)]})
        return LayeredLeaves(copy)

    def state(self) -> State:
        return {"layers": dump_model(self.estimator)}
