"""`Member`: every branch of a model, as trained on one set of rows."""

from dataclasses import dataclass, field

import numpy as np

from mgbdt.ensemble.statistics import Codes, Statistics
from mgbdt.runtime.linalg import multiply
from mgbdt.specs import BranchSpec, ModelSpec
from mgbdt.storage import checked_array
from mgbdt.training.network import Network
from mgbdt.types import HostArray, State


@dataclass
class Member:
    branches: tuple[BranchSpec, ...]
    statistics: Statistics
    baseline: HostArray
    """The best constant scores."""
    networks: dict[str, Network] = field(default_factory=dict)
    directions: dict[str, HostArray] = field(default_factory=dict)

    def scores(self, inputs: HostArray) -> HostArray:
        """The scores of all branches, side by side."""
        table, found = self.statistics.apply(inputs), dict[str, HostArray]()
        for branch in self.branches:
            outputs = self.networks[branch.name].forward(self.inputs(branch, table))
            offset = self.offset(branch, found)
            found[branch.name] = outputs if offset is None else outputs + offset
        return np.concatenate(list(found.values()), axis=1)

    def inputs(self, branch: BranchSpec, table: HostArray) -> HostArray:
        """What a branch sees, given rows with their statistics."""
        if branch.after is None or not branch.directions:
            return table
        features = self.networks[branch.after].layers[0].read(table)
        along = multiply(features, self.directions[branch.name])
        return np.concatenate([table, along], axis=1)

    def offset(self, branch: BranchSpec, scores: dict[str, HostArray]) -> HostArray | None:
        """What a branch's outputs are added to, given the earlier branches' scores."""
        if branch.start is None:
            return None
        if branch.after is None or branch.start == 0:
            return self.baseline
        return branch.start * scores[branch.after] + (1 - branch.start) * self.baseline

    def dump(self) -> State:
        return {
            "statistics": self.statistics.state(),
            "baseline": self.baseline,
            "networks": {
                branch.name: self.networks[branch.name].dump() for branch in self.branches
            },
            "directions": dict(sorted(self.directions.items())),
        }

    @classmethod
    def load(cls, spec: ModelSpec, state: State, n_inputs: int, codes: Codes) -> "Member":
        statistics = Statistics.from_state(state["statistics"], codes, spec.n_scores)
        member = cls(spec.chains, statistics, checked_array(state["baseline"], (spec.n_scores,)))
        n_inputs += codes.added_width(spec.n_scores)
        for branch in spec.chains:
            name, width = branch.name, n_inputs + branch.directions
            member.networks[name] = Network(branch, width).load(state["networks"][name])
            if branch.after is not None and branch.directions:
                first = member.networks[branch.after].layers[0]
                shape = (
                    first.read(np.zeros((1, n_inputs), np.float32)).shape[1],
                    branch.directions,
                )
                member.directions[name] = checked_array(state["directions"][name], shape)
        return member
