"""In format 1, a censored model had no hazards, and held its quantiles at the horizon."""

import numpy as np

from mgbdt.types import State


def add_hazards(contents: State) -> None:
    if contents.get("model") != "censored":
        return
    state = contents["state"]
    support, knots = state["support"], np.asarray(state["scale"]["values"], np.float64)
    # The file has no training times, but the scale's knots span them.
    times = np.exp(knots.clip(max=700)) if state["scale"]["is_log"] else knots
    support["times"] = np.unique(times.clip(max=support["horizon"]))
    support["holds"] = bool(np.isfinite(support["horizon"]))
    state |= {"hazards": None, "hazard_share": 0.0}
