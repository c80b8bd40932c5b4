"""Users' tables in, float32 matrices out."""

from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.column import Column
from mgbdt.data.tables.one_hot import OneHot
from mgbdt.data.tables.schema import ReadRows, Schema
from mgbdt.data.tables.sources import Table, count_rows, take_rows

__all__ = ["Cells", "Column", "OneHot", "ReadRows", "Schema", "Table", "count_rows", "take_rows"]
