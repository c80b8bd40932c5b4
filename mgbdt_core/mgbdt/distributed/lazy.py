"""Let a model's row-by-row methods take a Dask collection, and give one back."""

import operator
from collections.abc import Callable
from copy import copy
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np

from mgbdt.data.tables.sources import read_table
from mgbdt.errors import SpecError, import_extra

Method = TypeVar("Method", bound=Callable[..., Any])


def is_dask(X: Any) -> bool:
    # A frame would search its columns for a missing attribute, so its class is asked.
    return hasattr(type(X), "__dask_graph__") and hasattr(X, "to_delayed")


def require_dask() -> None:
    import_extra("distributed", "Fitting on a Dask collection", '"dask[distributed]"')


def refuse_related(X: Any) -> None:
    if is_dask(X):
        raise SpecError("A model with related= tables takes no Dask collection. Call .compute().")


def computed(*values: Any) -> tuple[Any, ...]:
    """The values, with any Dask collections or GPU arrays brought into this process's memory."""
    return tuple(read_table(value.compute() if is_dask(value) else value) for value in values)


def row_blocks(collection: Any, optimise: bool = True) -> list[Any]:
    """The partitions of an array, a frame or a series, each with all the columns."""
    if not hasattr(collection, "chunks") or hasattr(collection, "divisions"):
        return list(collection.to_delayed(optimize_graph=optimise))
    whole_rows = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
    return list(whole_rows.to_delayed(optimize_graph=optimise).ravel())


def _table_row(model: Any) -> Any:
    return model.schema_.restore(np.zeros((1, model.n_features_in_), np.float32))


def lazy_on_dask(example: Callable[[Any], Any] = _table_row) -> Callable[[Method], Method]:
    """`example` gives a model one row that the method takes, to see what kind of result comes."""

    def decorate(method: Method) -> Method:
        @wraps(method)
        def dispatch(model: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
            if not is_dask(X):
                return method(model, X, *args, **kwargs)
            if not hasattr(model, "schema_"):
                from sklearn.utils.validation import check_is_fitted  # Slow to import.

                check_is_fitted(model)
            if model.schema_.relations:
                refuse_related(X)
            frozen = copy(model)  # A later fit mustn't change what is computed later still.
            frozen.n_jobs = 1  # Dask runs a task on each thread.
            blank = method(frozen, example(frozen), *args, **kwargs)[:0]
            return _map_rows(partial(_on_block, dispatch, frozen, args, kwargs, blank), blank, X)

        return cast(Method, dispatch)

    return decorate


def _on_block(method: Any, model: Any, args: Any, kwargs: Any, blank: Any, block: Any) -> Any:
    return method(model, block, *args, **kwargs) if block.shape[0] else blank


def _map_rows(call: Callable[[Any], Any], blank: Any, X: Any) -> Any:
    """`blank` is the result for no rows. The model is in the graph once, not once a partition."""
    import dask
    import dask.array as da

    shared, apply = dask.delayed(call, traverse=False), dask.delayed(operator.call, name="mgbdt")
    results = [apply(shared, block) for block in row_blocks(X)]
    if not isinstance(blank, np.ndarray):
        import dask.dataframe as dd

        return dd.from_delayed(results, meta=blank, verify_meta=False)
    lengths = [np.nan] * len(results) if hasattr(X, "divisions") else X.chunks[0]
    blocks = [
        da.from_delayed(result, (length, *blank.shape[1:]), meta=blank)
        for result, length in zip(results, lengths, strict=True)
    ]
    return da.concatenate(blocks)
