"""`check_backend`."""

from typing import Any

import numpy as np

from mgbdt.forest import Forest
from mgbdt.interfaces import Booster, TreeBackend
from mgbdt.runtime import Key, Rows, thread_budget
from mgbdt.specs import BackendSpec, Growth
from mgbdt.testing.harness import (
    gaussian,
    require,
    require_close,
    require_monotone,
    subject,
    unchanged,
    with_gaps,
)
from mgbdt.testing.models import check_model
from mgbdt.testing.shards import check_shards
from mgbdt.types import HostArray

N_ROWS = 400


def check_backend(backend: Any) -> None:
    """Raise `ConformanceError` unless a backend meets its interface and has its traits.

    Parameters
    ----------
    backend : str, dict, BackendSpec or type
        The backend.
    """
    with subject(BackendSpec, backend) as spec:
        built = spec.build()
        _check_leaves(built)
        _check_splits(built)
        _check_nothing_to_split(built)
        _check_repeatable(built)
        checks = {"any_scale": _check_scales, "monotone": _check_monotone, "shards": _check_shards}
        for trait in filter(built.supports, checks):
            checks[trait](built)
        layers = [{"kind": "trees", "width": 2, "rounds": 2}, {"kind": "linear"}]
        check_model({"layers": layers, "backend": spec, "epochs": 4})


class _Prepared:
    """A backend with one table binned."""

    def __init__(self, backend: TreeBackend[Any], inputs: HostArray, **settings: Any) -> None:
        self.backend, self.inputs = backend, backend.device.put(inputs)
        self.growth = Growth.parse({"backend": backend.spec, "rounds": 3, **settings})
        with unchanged("prepare", self.inputs):
            rows = Rows(len(inputs), device=backend.device)
            self.bins = backend.prepare(self.inputs, rows, self.growth)

    def boost(self, residuals: HostArray, weights: HostArray | None = None, key: int = 0) -> Forest:
        put = self.backend.device.put
        given = [
            put(np.array(part, np.float32)) for part in (residuals, weights) if part is not None
        ]
        with unchanged("boost", self.inputs, *given):
            weighting = None if weights is None else given[1]
            forest = self.backend.boost(self.bins, given[0], weighting, self.growth, Key(key))
        require(isinstance(forest, Forest), "boost must return a Forest.")
        shape = (self.inputs.shape[1], residuals.shape[1])
        require((forest.n_inputs, forest.n_outputs) == shape, f"The forest must map {shape}.")
        require(not forest.base.any(), "The forest's base must be zero.")
        return forest


def _problem(n_outputs: int) -> tuple[HostArray, HostArray, HostArray]:
    """Inputs, residuals whose mean isn't zero, and weights whose mean isn't one."""
    inputs = gaussian(N_ROWS, 6)
    residuals = np.sin(inputs @ gaussian(6, n_outputs, 1) / 2) + 0.5
    return with_gaps(inputs), residuals, np.random.default_rng(2).uniform(0.2, 3, N_ROWS)


def _same(first: Forest, second: Forest) -> bool:
    return all(map(np.array_equal, first.arrays().values(), second.arrays().values()))


def _check_leaves(backend: TreeBackend[Any]) -> None:
    inputs, residuals, weights = _problem(5)
    layouts: dict[Any, list[int]] = {1: [1] * 5}
    if backend.supports("vector_leaves"):
        layouts |= {2: [2, 2, 1], "all": [5]}
    for outputs_per_tree, widths in layouts.items():
        settings = {"learning_rate": 0.3, "l2": 7, "max_depth": 3}
        prepared = _Prepared(backend, inputs, outputs_per_tree=outputs_per_tree, **settings)
        for weighting in (None, weights):
            forest = prepared.boost(residuals, weighting)
            require(
                sorted(forest.width) == sorted(widths * 3),
                f"With outputs_per_tree={outputs_per_tree!r}, each round has widths {widths}.",
            )
            _require_formula(forest, inputs, residuals, weighting, prepared.growth)


def _require_formula(
    forest: Forest,
    inputs: HostArray,
    residuals: HostArray,
    weights: HostArray | None,
    growth: Growth,
) -> None:
    """This also shows that each training row is predicted by the leaf that it helped to fit."""
    weights = np.ones(len(inputs)) if weights is None else weights
    remaining = residuals.astype(np.float64)
    for index, reached in enumerate(forest.apply(inputs).T):
        tree = forest.tree(index)
        values = np.asarray(tree.values)
        outputs = slice(tree.first_output, tree.first_output + values.shape[1])
        members = (reached == np.arange(len(values))[:, None]) * weights
        means = members @ remaining[:, outputs] / (members.sum(1, keepdims=True) + growth.l2)
        require_close(
            values[reached],
            growth.learning_rate * means[reached],
            "A leaf must be learning_rate * Σ w·r / (Σ w + l2) over its rows.",
            1e-3,
        )
        remaining[:, outputs] -= values[reached]


def _check_splits(backend: TreeBackend[Any]) -> None:
    inputs = with_gaps(gaussian(N_ROWS, 4).round(1))
    signals = {
        "a step in one column": inputs[:, 2] > 0.3,
        "whether a value is NaN": np.isnan(inputs[:, 0]),
        "whether a value is +inf": inputs[:, 1] == np.inf,
        "whether a value is -inf": inputs[:, 1] == -np.inf,
    }
    prepared = _Prepared(backend, inputs, learning_rate=1, l2=0, max_depth=2)
    for name, signal in signals.items():
        residuals = signal[:, None].astype(np.float32)
        found = prepared.boost(residuals).predict(inputs)
        require_close(found, residuals, f"Trees must learn {name}.", 0.02)

    inputs = gaussian(N_ROWS, 1)
    residuals = np.sin(5 * inputs)
    forest = _Prepared(backend, inputs, max_depth=2).boost(residuals)
    require(np.diff(forest.leaf_offsets).max() <= 4, "Trees must stop at max_depth.")
    forest = _Prepared(backend, inputs, max_bins=4).boost(residuals)
    require(len(np.unique(forest.predict(inputs))) <= 4, "A column has at most max_bins bins.")


def _check_nothing_to_split(backend: TreeBackend[Any]) -> None:
    varied, level = gaussian(50, 3), np.full((50, 2), [0.5, 0.0])
    cases = {
        "constant inputs": (np.ones_like(varied), varied[:, :2] + 1),
        "inputs that are all NaN": (np.full_like(varied, np.nan), varied[:, :2] + 1),
        "constant residuals": (varied, level),
        "residuals of zero": (varied, 0 * level),
        "one row": (varied[:1], level[:1]),
    }
    for name, (inputs, residuals) in cases.items():
        for width in (1, 2) if backend.supports("vector_leaves") else (1,):
            prepared = _Prepared(backend, inputs, learning_rate=0.5, l2=0, outputs_per_tree=width)
            found = prepared.boost(residuals).predict(inputs)
            expected = np.tile((1 - 0.5**3) * residuals.mean(axis=0), (len(inputs), 1))
            require_close(found, expected, f"With {name}, trees must approach the mean.", 1e-3)


def _check_monotone(backend: TreeBackend[Any]) -> None:
    inputs, residuals, _ = _problem(2)
    signs = (1, -1, 0, 1, 0, -1)
    booster = Booster(Growth(backend=backend.spec), 6, 2, signs=signs)
    booster.grow(inputs, residuals.astype(np.float32), Rows(N_ROWS), None, Key(0))
    require(
        bool(np.isin([0, 1, 3, 5], booster.forest.feature).any()),
        "Monotone trees must use their constrained columns.",
    )
    require_monotone(booster.predict, inputs, signs)


def _check_repeatable(backend: TreeBackend[Any]) -> None:
    inputs, residuals, weights = _problem(2)
    prepared = _Prepared(backend, inputs)
    first = prepared.boost(residuals)
    prepared.boost(1 - residuals, weights)
    require(_same(first, prepared.boost(residuals)), "One boost must not affect the next.")

    draws = ["row_fraction", "column_fraction"] + ["split_noise"] * backend.supports("split_noise")
    for setting in draws:
        forests = []
        for threads, key in ((1, 0), (2, 0), (1, 1)):
            with thread_budget(threads):
                prepared = _Prepared(backend, inputs, **{setting: 0.5})
                forests.append(prepared.boost(residuals, weights, key))
        require(_same(*forests[:2]), "One key must give the same trees on any number of threads.")
        require(not _same(*forests[::2]), f"With {setting}=0.5, the trees must depend on the key.")


def _check_scales(backend: TreeBackend[Any]) -> None:
    inputs, residuals, weights = _problem(2)
    prepared = _Prepared(backend, inputs, l2=0, min_leaf_weight=0)
    usual = prepared.boost(residuals, weights).predict(inputs)
    for scale in (2.0**-40, 2.0**40):
        found = prepared.boost(residuals * scale, weights / scale).predict(inputs) / scale
        require_close(found, usual, "Trees must be the same at any scale.", 1e-3)


def _check_shards(backend: TreeBackend[Any]) -> None:
    inputs, residuals, _ = _problem(2)
    growth = Growth.parse({"backend": backend.spec, "rounds": 2, "row_fraction": 0.8})

    def learn(rows: Rows, own: slice) -> HostArray:
        prepared = backend.prepare(inputs[own], rows, growth)
        return backend.boost(prepared, residuals[own], None, growth, Key(0)).predict(inputs)

    check_shards(learn, N_ROWS)
