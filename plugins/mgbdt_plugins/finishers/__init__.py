"""The built-in finishers."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_plugins.finishers.horizon import Horizon
from mgbdt_plugins.finishers.intercept import Intercept
from mgbdt_plugins.finishers.recent_rows import RecentRows
from mgbdt_plugins.finishers.residuals import Residuals
from mgbdt_plugins.finishers.row_effects import RowEffects
from mgbdt_plugins.finishers.tempering import Tempering
from mgbdt_plugins.finishers.trend import Trend


@hookimpl
def register_finishers(register: Register) -> None:
    for finisher in (Horizon, Intercept, RecentRows, Residuals, RowEffects, Tempering, Trend):
        register(finisher)
