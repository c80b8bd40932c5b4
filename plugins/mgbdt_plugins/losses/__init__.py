"""The built-in losses."""

from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt_plugins.losses.binary_cross_entropy import BinaryCrossEntropy
from mgbdt_plugins.losses.cross_entropy import CrossEntropy
from mgbdt_plugins.losses.hazard import Hazard
from mgbdt_plugins.losses.poisson import Poisson
from mgbdt_plugins.losses.query_softmax import QuerySoftmax
from mgbdt_plugins.losses.robust import Absolute, Huber, Quantile
from mgbdt_plugins.losses.squared import MaskedSquared, Squared
from mgbdt_plugins.losses.tweedie import Gamma, Tweedie


@hookimpl
def register_losses(register: Register) -> None:
    register(Absolute)
    register(BinaryCrossEntropy)
    register(CrossEntropy)
    register(Hazard)
    register(Huber)
    register(Poisson)
    register(Quantile)
    register(QuerySoftmax)
    register(MaskedSquared)
    register(Squared)
    register(Gamma)
    register(Tweedie)
