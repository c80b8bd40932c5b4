"""Loads plugins, and keeps one broken plugin from stopping the others."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from functools import cache, partial
from importlib.metadata import entry_points
from threading import RLock
from typing import Any, TypeAlias

import pluggy

from mgbdt.errors import PluginError, SpecError
from mgbdt.registry import hooks

FAMILIES = tuple(
    name.removeprefix("register_") for name in vars(hooks) if name.startswith("register_")
)

Family: TypeAlias = dict[str, list[type[Any]]]
"""The classes that claim each name."""


class Registry:
    """A plugin's hooks are called when a family that it adds to is first asked for."""

    def __init__(self) -> None:
        self._classes: dict[str, Family] = {family: {} for family in FAMILIES}
        self._broken: dict[str, str] = {}
        self._waiting: list[tuple[str, pluggy.PluginManager]] = []
        self._lock = RLock()
        self.has_temporary_plugins = False

    def family(self, family: str) -> Family:
        """The classes of one family."""
        with self._lock:
            while due := [each for each in self._waiting if _adds_to(each[1], family)]:
                self._collect(*due[0])
        return self._classes[family]

    @property
    def classes(self) -> dict[str, Family]:
        """Those of every family."""
        return {family: self.family(family) for family in FAMILIES}

    @property
    def broken(self) -> dict[str, str]:
        """Why each plugin that failed to load did so, by its entry point's name."""
        for family in FAMILIES:
            self.family(family)
        return self._broken

    def failures(self) -> str:
        """The end of a message about a missing name, which a broken plugin may have owned."""
        return "".join(
            f" The plugin {name!r} failed to load: {why}." for name, why in self.broken.items()
        )

    def add(self, name: str, load: Callable[[], object]) -> None:
        """Take note of a plugin, and of which hooks it has."""
        manager = pluggy.PluginManager("mgbdt")
        manager.add_hookspecs(hooks)
        try:
            manager.register(plugin := load(), name)
            _check_hooks(manager, plugin)
        except Exception as error:
            self._broken[name] = f"{type(error).__name__}: {error}"
        else:
            self._waiting.append((name, manager))

    @contextmanager
    def restoring(self) -> Iterator[None]:
        """Forget what is added inside the block."""
        before = {
            family: {kind: list(found) for kind, found in known.items()}
            for family, known in self.classes.items()
        }
        broken_before, had_temporary = dict(self._broken), self.has_temporary_plugins
        self.has_temporary_plugins = True
        try:
            yield
        finally:
            self._classes, self._broken, self._waiting = before, broken_before, []
            self.has_temporary_plugins = had_temporary

    def _collect(self, name: str, manager: pluggy.PluginManager) -> None:
        """Register everything that one plugin offers, or nothing if any of it fails."""
        offered: list[tuple[str, type[Any]]] = []

        def register(family: str, component: type[Any]) -> None:
            if component.spec_type.family != family:
                raise TypeError(f"{component.__name__} is not one of the {family}")
            offered.append((component.spec_type.registered_name(), component))

        self._waiting.remove((name, manager))  # What a hook imports may look up a name itself.
        try:
            for family in FAMILIES:
                getattr(manager.hook, f"register_{family}")(register=partial(register, family))
        except KeyboardInterrupt:
            self._waiting.append((name, manager))
            raise
        except Exception as error:
            self._broken[name] = f"{type(error).__name__}: {error}"
            return
        for kind, component in offered:
            claimants = self._classes[component.spec_type.family].setdefault(kind, [])
            if component not in claimants:
                claimants.append(component)


def _adds_to(manager: pluggy.PluginManager, family: str) -> bool:
    return bool(getattr(manager.hook, f"register_{family}").get_hookimpls())


def _check_hooks(manager: pluggy.PluginManager, plugin: object) -> None:
    """Refuse hooks that would never be called: misspelt ones, and those without the decorator."""
    known = [f"register_{family}" for family in FAMILIES]
    marked = {caller.name for caller in manager.get_hookcallers(plugin) or ()}
    for name in marked.difference(known):
        raise TypeError(f"No hook is named {name!r}.{suggest(name, known)[:-1]}")
    for name in set(known).intersection(dir(plugin)) - marked:
        raise TypeError(f"{name} needs the decorator @mgbdt.hookimpl")


@cache
def registry() -> Registry:
    """Every installed plugin."""
    loaded = Registry()
    for point in entry_points(group="mgbdt"):
        loaded.add(point.name, point.load)
    return loaded


def find(family: str, kind: str) -> type[Any]:
    """The class registered under a name."""
    known = registry().family(family)
    claimants = known.get(kind, [])
    if len(claimants) == 1:
        return claimants[0]
    if claimants:
        owners = " and ".join(f"{owner.__module__}.{owner.__qualname__}" for owner in claimants)
        raise PluginError(f"Two {family} are named {kind!r}: {owners}. Uninstall or rename one.")
    message = f"None of the installed {family} is named {kind!r}.{suggest(kind, sorted(known))}"
    raise (PluginError if kind in registry().broken else SpecError)(message + registry().failures())


def available() -> dict[str, list[str]]:
    """The plugins that can be used on this machine.

    Returns
    -------
    dict of str to list of str
        Their names by family, such as `"backends"`, `"losses"` and `"presets"`.

    Examples
    --------
    >>> import mgbdt
    >>> "fast" in mgbdt.available()["presets"]
    True
    """
    return {
        family: sorted(
            kind for kind, found in known.items() if len(found) == 1 and found[0].is_available()
        )
        for family, known in registry().classes.items()
    }


@contextmanager
def plugged_in(plugin: object, name: str = "temporary") -> Iterator[None]:
    """Register a module or object with hooks while inside the block, without installing it."""
    if not isinstance(name, str):
        raise TypeError("plugged_in takes one plugin and its name. Nest the blocks for several.")
    with registry().restoring():
        registry().add(name, lambda: plugin)
        yield


def suggest(word: str, choices: list[str]) -> str:
    """The end of a message about an unknown name."""
    nearest = get_close_matches(word, choices, n=1)
    guess = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return f"{guess} Choose from: {', '.join(choices)}."
