"""In format 1, a corrected model had no link, promises or report."""

from typing import Any


def add_links(contents: Any) -> None:
    """Views of leaves are also nested in the censored and semi-supervised models."""
    if isinstance(contents, dict):
        if contents.keys() == {"forest", "reader"}:
            link = {"name": "identity", "power": 1.0, "classes": None, "threshold": 0.5}
            contents["link"] = {**link, "lower": float("-inf"), "upper": float("inf")}
            contents.update(scale=1.0, monotone={})
            contents["reader"].update(rounds_integers=False, places=None)
        elif contents.keys() == {"layers"}:
            contents["monotone"] = {}
        elif contents.get("model") == "regularized":
            losses = dict.fromkeys(["loss_before", "loss_after"], float("nan"))
            report = {"constraints": [], "loss": "squared error", **losses}
            contents["state"].update(report=report, needs_offset=False)
    if isinstance(contents, dict | list):
        for part in contents.values() if isinstance(contents, dict) else contents:
            add_links(part)
