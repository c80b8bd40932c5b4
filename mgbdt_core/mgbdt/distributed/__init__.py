"""Training and prediction on Dask collections. Dask itself is imported on first use."""

from mgbdt.distributed.lazy import computed, is_dask, lazy_on_dask, require_dask

__all__ = ["computed", "is_dask", "lazy_on_dask", "require_dask"]
