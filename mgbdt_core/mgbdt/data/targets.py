"""Read and check the common kinds of target. Tasks build on these."""

from typing import Any, Protocol

import numpy as np

from mgbdt.data.labels import missing_labels
from mgbdt.data.numbering import number_values
from mgbdt.data.tables.sources import is_sparse, read_table
from mgbdt.errors import DataError
from mgbdt.runtime.memory import require_memory
from mgbdt.types import HostArray

LABEL_KINDS = "biufUO"


class TargetReader(Protocol):
    """As much of a `Task` as reading and splitting rows needs."""

    def read(self, y: Any) -> HostArray: ...

    def encode(self, target: HostArray) -> HostArray: ...

    def supports(self, trait: str) -> bool: ...


def read_labels(y: Any) -> HostArray:
    """One class for each row: all text, or all numbers."""
    from sklearn.utils import column_or_1d  # Slow to import.
    from sklearn.utils.multiclass import check_classification_targets

    refuse_masked(y)
    labels: HostArray = column_or_1d(np.asarray(read_table(y)), warn=True)
    if labels.dtype.kind in "OU":
        _refuse_missing_labels(labels)
    if labels.dtype.kind == "O":
        kinds = set(map(type, labels))
        if kinds <= {bool, int, float, np.bool_, np.int64, np.float64}:
            labels = np.array(labels.tolist())
        elif not all(issubclass(kind, str) for kind in kinds):
            names = ", ".join(sorted(kind.__name__ for kind in kinds))
            raise DataError(
                f"Unknown label type: y holds {names}. Labels must be all text or all numbers."
            )
    if labels.dtype.kind not in LABEL_KINDS:
        raise DataError(f"Unknown label type: {labels.dtype}. Use text, integers or booleans.")
    if labels.dtype.kind == "f":
        refuse_gaps(labels)
    check_classification_targets(labels)
    return labels


def encode_labels(target: HostArray, labels: HostArray) -> HostArray:
    """One-hot rows, with a column for each of `labels`."""
    distinct, numbers, _ = number_values(target)
    places = {label: place for place, label in enumerate(labels.tolist())}
    if unknown := [label for label in distinct.tolist() if label not in places]:
        raise DataError(f"The label {unknown[0]!r} is not among the training labels.")
    require_memory(
        4 * len(target) * len(labels),
        f"A target with {len(labels):,} classes",
        "If it is a number, use a regressor.",
    )
    one_hot = np.zeros((len(target), len(labels)), np.float32)
    columns = np.array([places[label] for label in distinct.tolist()], np.intp)
    one_hot[np.arange(len(target)), columns[numbers]] = 1
    return one_hot


def read_number_columns(y: Any) -> HostArray:
    """One or several columns of finite numbers."""
    from sklearn.utils import check_array  # Slow to import.

    is_single = isinstance(y, np.ndarray) and y.dtype == np.float32  # Widened block by block.
    dtype = np.float32 if is_single else np.float64
    refuse_masked(y)
    refuse_times(y)
    numbers: HostArray = check_array(
        y, dtype=dtype, ensure_2d=False, ensure_all_finite=False, input_name="y"
    )
    refuse_gaps(numbers)
    return numbers


def read_flags(y: Any) -> HostArray:
    """A multi-label target: columns of 0 and 1."""
    advice = "A y with several columns holds 0 or 1 for each label"
    try:
        flags = read_number_columns(y.toarray() if is_sparse(y) else y)
    except DataError:
        raise
    except (ValueError, TypeError) as error:
        raise DataError(f"{advice}: {error}") from None
    if len(others := flags[(flags != 0) & (flags != 1)]):
        raise DataError(f"{advice}, not {others[0]:g}. Fit a classifier to each column.")
    return flags.astype(np.float32)


def check_same_targets(y: Any, other: Any) -> None:
    """Targets match by position, so two frames of several must name them in one order."""
    names, others = (
        list(getattr(each, "column_names", getattr(each, "columns", ()))) for each in (y, other)
    )
    if len(names) > 1 and others and names != others:
        raise DataError(f"y has the columns {names}, but the eval_set's y has {others}.")


def refuse_times(y: Any) -> None:
    """As a float, a time is in an arbitrary unit, and a missing one is a huge negative number."""
    if np.asarray(y).dtype.kind in "mM":
        raise DataError(
            "y holds dates or durations. Convert them to numbers, in the unit that you want "
            "predicted, such as y.dt.total_seconds()."
        )


def refuse_masked(values: Any, name: str = "y") -> None:
    """NumPy would read the values under a mask."""
    parts = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(part, np.ma.MaskedArray) and np.ma.is_masked(part) for part in parts):
        raise DataError(f"{name} has masked values, which are missing. Drop those rows.")


def _refuse_missing_labels(labels: HostArray) -> None:
    texts = labels.astype(str)
    missing = missing_labels(np.unique(texts).tolist())
    is_missing = np.isin(texts, missing)
    if labels.dtype.kind == "O":
        is_missing |= np.array([label is None for label in labels], np.bool_)
    if len(rows := np.flatnonzero(is_missing)):
        raise DataError(
            f"y contains NaN or a missing label in {len(rows)} rows, the first being "
            f"{labels[rows[:1]].tolist()[0]!r} at position {rows[0]}. Drop those rows or, if that "
            "is a class, give it another name."
        )


def refuse_gaps(values: HostArray) -> None:
    bad = np.flatnonzero(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
    if len(bad):
        raise DataError(
            f"y contains NaN or infinity in {len(bad)} rows, the first at position {bad[0]}. "
            "Drop those rows, or fill them in."
        )
