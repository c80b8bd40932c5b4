"""The built-in finishers."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_plugins.finishers.intercept import Intercept
from mgbdt_plugins.finishers.residuals import Residuals
from mgbdt_plugins.finishers.row_effects import RowEffects
from mgbdt_plugins.finishers.tempering import Tempering


@hookimpl
def register_finishers(register: Register) -> None:
    for finisher in (Intercept, Residuals, RowEffects, Tempering):
        register(finisher)
