"""What all the checks share: their subject, their error, and a trip through a model file."""

import copy
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from difflib import get_close_matches
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace
from typing import Any, TypeVar

import numpy as np

from mgbdt.interfaces import Component
from mgbdt.registry import hookimpl, plugged_in, registry
from mgbdt.runtime.device import to_host
from mgbdt.specs import ComponentSpec
from mgbdt.storage.archive import read_archive, write_archive
from mgbdt.types import Array, HostArray, State

SpecType = TypeVar("SpecType", bound=ComponentSpec)
_INTERFACES = "mgbdt.interfaces"


class ConformanceError(AssertionError):
    """An implementation breaks a promise of its interface."""


def require(holds: object, promise: str) -> None:
    if not holds:
        raise ConformanceError(promise)


def require_close(found: Array, expected: Array, promise: str, tolerance: float = 1e-5) -> None:
    """Within `tolerance` times the largest expected number."""
    found, expected = to_host(found), to_host(expected)
    require(
        found.shape == expected.shape, f"{promise} Shape {found.shape} is not {expected.shape}."
    )
    gap = np.abs(found - expected).max(initial=0)
    require(
        gap <= tolerance * np.abs(expected).max(initial=0), f"{promise} It is off by {gap:.3g}."
    )


def require_matrix(array: Array, shape: tuple[int, ...], what: str) -> HostArray:
    found = to_host(array)
    require(found.shape == shape, f"{what} must have shape {shape}, not {found.shape}.")
    require(found.dtype == np.float32, f"{what} must be float32, not {found.dtype}.")
    require(np.isfinite(found).all(), f"{what} must be finite.")
    return found


def require_monotone(
    function: Callable[[HostArray], HostArray], inputs: HostArray, signs: Sequence[int]
) -> None:
    """Sweep each column that has a sign, in some rows, to far outside its training range."""
    sweep, n_rows = np.array([-1e6, *np.linspace(-3, 3, 61), 1e6], np.float32), 40
    for column in np.flatnonzero(signs).tolist():
        rows = inputs[:n_rows].repeat(len(sweep), axis=0)
        rows[:, column] = np.tile(sweep, n_rows)
        steps = np.diff(function(rows).reshape(n_rows, len(sweep), -1), axis=1)
        is_kept = bool((signs[column] * steps >= 0).all())
        require(is_kept, f"Outputs must be monotone in input {column}, of sign {signs[column]}.")


def require_apart(
    function: Callable[[HostArray], HostArray], inputs: HostArray, column: int, promise: str
) -> None:
    """The effect of one column must be the same, whatever the other columns hold."""

    def effect(rows: HostArray) -> HostArray:
        ends = rows.copy(), rows.copy()
        ends[0][:, column], ends[1][:, column] = inputs[:, column], inputs[::-1, column]
        return function(ends[1]) - function(ends[0])

    gap = np.abs(effect(inputs) - effect(np.roll(inputs, 1, axis=0))).max()
    require(gap <= 1e-4 * np.abs(function(inputs)).max(), promise)


def require_linear(
    function: Callable[[HostArray], HostArray], inputs: HostArray, promise: str
) -> None:
    """Midway between two rows, the outputs must be midway between theirs."""
    outputs = function(inputs)
    middle = function((inputs + inputs[::-1]) / 2)
    require(
        np.abs(2 * middle - outputs - outputs[::-1]).max() <= 1e-4 * np.abs(outputs).max(), promise
    )


@contextmanager
def unchanged(what: str, *arrays: Array) -> Iterator[None]:
    before = [to_host(array).copy() for array in arrays]
    yield
    for array, original in zip(arrays, before, strict=True):
        same = np.array_equal(to_host(array), original, equal_nan=True)
        require(same, f"{what} must not change the arrays that it is given.")


@contextmanager
def subject(family: type[SpecType], given: Any) -> Iterator[SpecType]:
    """The spec for a name, dict, spec, class or instance. A class is registered meanwhile."""
    with ExitStack() as stack:
        if isinstance(given, type | Component):
            component: Any = given if isinstance(given, type) else type(given)
            given = component.spec_type() if isinstance(given, type) else given.spec
            hook = hookimpl(lambda register: register(component))
            stack.enter_context(plugged_in(SimpleNamespace(**{f"register_{family.family}": hook})))
            # It stands in for whatever else has its name, such as the class that it extends.
            require(given.family == family.family, f"This is not one of the {family.family}.")
            registry().family(family.family)[given.kind] = [component]
        spec = family.parse(given)
        restored = family.parse(through_file(spec.to_dict()), saved=True)
        require(restored == spec, "A spec must come back the same from a model file.")
        require(copy.deepcopy(spec) == spec, "A spec must equal its copy, as in a grid search.")
        _check_names(spec.implementation)
        yield spec


def _check_names(component: type[Any]) -> None:
    """A misspelt override would be passed over, and the interface's default used in silence."""
    interfaces = [kind for kind in component.__mro__ if kind.__module__.startswith(_INTERFACES)]
    own = {name for kind in component.__mro__ if kind not in interfaces for name in vars(kind)}
    known = {name for kind in interfaces for name in vars(kind) if not name.startswith("_")}
    for name in own - known:
        for meant in get_close_matches(name, known - own, 1, 0.88) if name[0] != "_" else ():
            raise ConformanceError(f"Nothing reads {name!r}. Did you mean {meant!r}?")


def through_file(state: State) -> State:
    with TemporaryDirectory() as folder:
        path = Path(folder, "state.mgbdt")
        try:
            write_archive(path, {"state": state})
        except TypeError as error:
            raise ConformanceError(f"State must fit in a model file. {error}") from None
        with read_archive(path) as contents:
            return dict(contents["state"])


def gaussian(n_rows: int, n_columns: int, seed: int = 0) -> HostArray:
    return np.random.default_rng(seed).standard_normal((n_rows, n_columns), np.float32)


def with_gaps(inputs: HostArray) -> HostArray:
    """A copy with NaN and ±inf, as a table may have."""
    table = inputs.copy()
    table[::7, 0], table[1::13, 1], table[2::13, 1] = np.nan, np.inf, -np.inf
    return table
