"""In format 1, `backend="native"` was the default, and gave way to the backend of a `spec`."""

from typing import Any


def unset_default_backend(contents: Any) -> None:
    """Now that is None. A regressor may be nested in another model."""
    if isinstance(contents, dict):
        params = contents.get("params")
        if isinstance(params, dict) and params.get("spec") and params.get("backend") == "native":
            params["backend"] = None
        for part in contents.values():
            unset_default_backend(part)
