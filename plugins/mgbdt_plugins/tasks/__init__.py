"""The built-in tasks."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_plugins.tasks.classes import Classes
from mgbdt_plugins.tasks.gaps import Gaps
from mgbdt_plugins.tasks.labels import Labels
from mgbdt_plugins.tasks.numbers import Numbers
from mgbdt_plugins.tasks.ranking import Ranking
from mgbdt_plugins.tasks.survival import Survival


@hookimpl
def register_tasks(register: Register) -> None:
    for task in (Classes, Gaps, Labels, Numbers, Ranking, Survival):
        register(task)
