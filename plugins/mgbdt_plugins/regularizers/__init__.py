"""The built-in regularizers."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register


@hookimpl
def register_regularizers(register: Register) -> None:
    from mgbdt_plugins.regularizers.adapt import Adapt
    from mgbdt_plugins.regularizers.bounds import Bounds
    from mgbdt_plugins.regularizers.censored import Censored, Tobit
    from mgbdt_plugins.regularizers.general import General
    from mgbdt_plugins.regularizers.groups import Balance, Parity
    from mgbdt_plugins.regularizers.label_noise import LabelNoise
    from mgbdt_plugins.regularizers.monotone import Monotone
    from mgbdt_plugins.regularizers.semi_supervised import SemiSupervised

    published = (General, Censored, Tobit, SemiSupervised, LabelNoise)
    for regularizer in (*published, Bounds, Monotone, Balance, Parity, Adapt):
        register(regularizer)
