"""Format 1 kept no residuals for quantiles, and no background for explanations."""

from mgbdt.storage.migrations.crosses import layered_models
from mgbdt.types import State


def add_summaries(contents: State) -> None:
    for state in layered_models(contents):
        state["model"] |= {"residuals": [], "background": None}
