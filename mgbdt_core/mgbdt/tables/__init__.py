"""Users' tables in, float32 matrices out."""

from mgbdt.tables.column import Column
from mgbdt.tables.one_hot import OneHot
from mgbdt.tables.schema import Schema
from mgbdt.tables.sources import count_rows, take_rows

__all__ = ["Column", "OneHot", "Schema", "count_rows", "take_rows"]
