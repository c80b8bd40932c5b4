"""The built-in regularizers."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_plugins.regularizers.bounds import Bounds
from mgbdt_plugins.regularizers.censored import Censored, Tobit
from mgbdt_plugins.regularizers.general import General
from mgbdt_plugins.regularizers.label_noise import LabelNoise
from mgbdt_plugins.regularizers.semi_supervised import SemiSupervised


@hookimpl
def register_regularizers(register: Register) -> None:
    for regularizer in (General, Censored, Tobit, SemiSupervised, LabelNoise, Bounds):
        register(regularizer)
