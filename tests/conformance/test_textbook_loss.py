"""A loss copied from a textbook, with no guard against overflow, is sound."""

from typing import Literal

import numpy as np
import pytest

from mgbdt.interfaces import Loss
from mgbdt.specs import LossSpec
from mgbdt.testing import check_loss


class TextbookSpec(LossSpec):
    kind: Literal["textbook"] = "textbook"
    power: float = 1.5


class Textbook(Loss[TextbookSpec]):
    spec_type = TextbookSpec
    traits = frozenset({"numbers", "non_negative"})

    def value(self, scores, targets):
        a, b = 1 - self.spec.power, 2 - self.spec.power
        return (-targets * np.exp(a * scores) / a + np.exp(b * scores) / b).sum(axis=1)

    def gradient(self, scores, targets):
        a, b = 1 - self.spec.power, 2 - self.spec.power
        return -targets * np.exp(a * scores) + np.exp(b * scores)

    def curvature(self, scores, targets):
        a, b = 1 - self.spec.power, 2 - self.spec.power
        return (-a * targets * np.exp(a * scores) + b * np.exp(b * scores)).max(axis=1)

    def link(self, scores, n_targets):
        return np.exp(scores)


class Declared(Textbook):
    link_name = "log"
    outputs = "mean"
    variance_power = property(lambda self: self.spec.power)


@pytest.mark.parametrize("kind", [Textbook, Declared])
@pytest.mark.parametrize("power", [1.1, 1.5, 1.9])
def test_tweedie_passes(kind, power):
    check_loss(kind(TextbookSpec(power=power)))
