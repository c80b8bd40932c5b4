"""`Stem`: the feature layers at the bottom of a chain, which add columns to the table."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from mgbdt.data.features import Features
from mgbdt.interfaces import FeatureLayer, Site
from mgbdt.runtime import Key
from mgbdt.specs import ChainSpec
from mgbdt.training.interactions import check_features
from mgbdt.types import HostArray, State

if TYPE_CHECKING:
    from mgbdt.training.dataset import Dataset


@dataclass(frozen=True)
class Stem:
    layers: Sequence[FeatureLayer[Any]]
    features: Features
    """The columns that the layers above it read."""

    @classmethod
    def fit(
        cls, spec: ChainSpec, features: Features, data: "Dataset", key: Key
    ) -> tuple["Stem", HostArray]:
        """Train the stem. Also give the training rows as the layers above must see them."""
        from mgbdt.training.loop import train_features  # Only a fit needs it.

        layers = []
        for index, layer in enumerate(spec.stem):
            layers.append(layer.build(_site(spec, features)))
            inputs = train_features(layers[-1], data, spec, key.child(index))
            data, features = replace(data, inputs=inputs), layers[-1].features
        check_features(features, spec.interactions)
        return cls(layers, features), data.inputs

    @classmethod
    def load(cls, spec: ChainSpec, features: Features, states: Sequence[State]) -> "Stem":
        layers = []
        for layer, state in zip(spec.stem, states, strict=True):
            layers.append(layer.build(_site(spec, features)))
            layers[-1].restore(state)
            features = layers[-1].features
        return cls(layers, features)

    def apply(self, inputs: HostArray) -> HostArray:
        for layer in self.layers:
            inputs = layer.forward(inputs)
        return inputs

    def agrees_with(self, other: "Stem", inputs: HostArray) -> bool:
        """Whether layers that were trained above `other` can go on above this one."""
        return np.array_equal(self.apply(inputs), other.apply(inputs), equal_nan=True)

    def state(self) -> list[State]:
        return [layer.state() for layer in self.layers]


def _site(spec: ChainSpec, features: Features) -> Site:
    count = len(features)
    return Site(
        count,
        count,
        is_first=True,
        n_skipped=count,
        features=features,
        signs=spec.table_signs(count),
        interactions=spec.interactions,
    )
