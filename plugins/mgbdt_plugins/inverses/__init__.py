"""The built-in inverse maps."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_plugins.inverses.identity import IdentityInverse
from mgbdt_plugins.inverses.layer import LayerInverse, TreeInverse
from mgbdt_plugins.inverses.ridge import RidgeInverse


@hookimpl
def register_inverses(register: Register) -> None:
    register(IdentityInverse)
    register(LayerInverse)
    register(RidgeInverse)
    register(TreeInverse)
