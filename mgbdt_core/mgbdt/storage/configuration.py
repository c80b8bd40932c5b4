"""The settings that scikit-learn keeps on an estimator beside its parameters."""

from typing import Any

from mgbdt.types import State


def configuration(model: Any) -> State:
    """What `set_output`, `set_fit_request` and the other request methods have set, if anything."""
    found: State = {}
    if output := getattr(model, "_sklearn_output_config", None):
        found["output"] = dict(output)
    if hasattr(model, "_metadata_request"):
        routing = model.get_metadata_routing()
        methods = (
            name.removeprefix("set_").removesuffix("_request")
            for name in dir(type(model))
            if name.startswith("set_") and name.endswith("_request")
        )
        found["requests"] = {method: dict(getattr(routing, method).requests) for method in methods}
    return found


def configure(model: Any, saved: State) -> None:
    """The reverse of `configuration`."""
    if "output" in saved:
        model.set_output(**saved["output"])
    if "requests" in saved:
        from sklearn import config_context  # Slow to import.

        with config_context(enable_metadata_routing=True):
            for method, requests in saved["requests"].items():
                getattr(model, f"set_{method}_request")(**requests)
