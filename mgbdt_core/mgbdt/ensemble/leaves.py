"""The forests whose leaves reach a model's scores linearly, and so can be corrected."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from mgbdt.ensemble.member import Member
from mgbdt.ensemble.model import Model
from mgbdt.interfaces import Booster
from mgbdt.specs import BranchSpec
from mgbdt.training.network import Network
from mgbdt.types import HostArray


@dataclass(frozen=True)
class LinearPart:
    member: Member
    branch: BranchSpec
    layer: int
    booster: Booster
    gain: HostArray
    """The change in the model's scores per unit of each of the forest's outputs."""
    n_inputs: int | None
    """As `Model.n_inputs`."""
    is_known: bool = False
    """Whether it belongs to the model for known subjects."""

    def inputs(self, encoded: HostArray) -> HostArray:
        """What the forest sees."""
        table = self.member.inputs(self.branch, self.member.tables(encoded[:, : self.n_inputs]))
        inputs: HostArray = (
            self.member.networks[self.branch.name].activations(table).inputs(self.layer)
        )
        return inputs


def linear_parts(model: Model) -> tuple[list[LinearPart], bool]:
    """The parts, and whether the scores are just a constant plus what those add."""
    if model.known:
        new, known = linear_parts(model.alone)[0], linear_parts(model.known)[0]
        return new + [replace(part, is_known=True) for part in known], False
    spec, width = model.spec, model.spec.n_scores
    through_head = _linear_top(model.head) if model.head else (0, np.eye(width))
    if through_head[0] > 0 or (slope := _slope(model)) is None:
        return [], False
    gains = {
        branch.name: through_head[1][place * width : (place + 1) * width]
        for place, branch in enumerate(spec.chains)
    }
    for branch in reversed(spec.chains):
        if branch.after is not None and branch.start:
            gains[branch.after] = gains[branch.after] + branch.start * gains[branch.name]

    parts, is_complete = [], not spec.head_sees_table
    is_complete &= not any(each.supports("table") for each in model.finishers)
    for share, member in zip(model.shares, model.members, strict=True):
        for branch in spec.chains:
            network = member.networks[branch.name]
            first_linear, gain = _linear_top(network)
            layer = network.layers[first_linear - 1] if first_linear else None
            if layer is None or layer.booster is None:
                is_complete = False
                continue
            is_complete &= not layer.supports("skip")
            gain = slope * float(share) * gain @ gains[branch.name]
            place = member, branch, first_linear - 1
            parts.append(LinearPart(*place, layer.booster, gain, model.n_inputs))
    return parts, is_complete


def has_linear_head(model: Model) -> bool:
    """Whether the model's scores are a weighted mean of those that each member would give."""
    is_linear = model.head is None or _linear_top(model.head)[0] == 0
    return is_linear and _slope(model) is not None


def _slope(model: Model) -> float | None:
    """What the finishers multiply the scores by, if they are all linear in them."""
    slopes: list[Any] = [each.slope() for each in model.finishers]
    return None if None in slopes else prod(slopes, start=1.0)


def _linear_top(network: Network) -> tuple[int, HostArray]:
    """Where the run of linear layers at the top starts, and their product."""
    first, product = len(network.layers), np.eye(network.widths[-1])
    while first > 0 and (matrix := network.layers[first - 1].linear_map()) is not None:
        first, product = first - 1, matrix @ product
    return first, product
