import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

MAKERS = {
    "pandas": pd.DataFrame,
    "pandas-nullable": lambda data: pd.DataFrame({k: pd.array(v) for k, v in data.items()}),
    "pandas-arrow": lambda data: pa.table(data).to_pandas(types_mapper=pd.ArrowDtype),
    "pandas-object": lambda data: pd.DataFrame(data, dtype=object),
    "polars": pl.DataFrame,
    "polars-lazy": pl.LazyFrame,
    "arrow": pa.table,
    "arrow-batch": pa.record_batch,
}


@pytest.fixture(params=MAKERS)
def frame(request):
    """Makes a frame from a dict of lists, in each library and style."""
    return MAKERS[request.param]
