"""`Member`: every branch of a model, as trained on one set of rows."""

from collections.abc import Container
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mgbdt.data.features import Feature, Features
from mgbdt.runtime.linalg import multiply
from mgbdt.specs import BranchSpec, ModelSpec
from mgbdt.storage import checked_array
from mgbdt.training.network import Network
from mgbdt.training.stem import Stem
from mgbdt.types import HostArray, State

Tables = dict[str, HostArray]
"""For each branch, the encoded rows with the columns that its stem adds."""


@dataclass
class Member:
    branches: tuple[BranchSpec, ...]
    baseline: HostArray
    """The best constant scores."""
    stems: dict[str, Stem] = field(default_factory=dict)
    """Under the name of the first branch that has each. Branches share equal stems."""
    networks: dict[str, Network] = field(default_factory=dict)
    directions: dict[str, HostArray] = field(default_factory=dict)

    @cached_property
    def stem_names(self) -> dict[str, str]:
        """For each branch, its stem's name."""
        return {
            branch.name: next(other.name for other in self.branches if other.stem == branch.stem)
            for branch in self.branches
        }

    @property
    def stem_owners(self) -> list[BranchSpec]:
        return [branch for branch in self.branches if self.stem_names[branch.name] == branch.name]

    def scores(self, inputs: HostArray) -> HostArray:
        """The scores of all branches, side by side."""
        tables, found = self.tables(inputs), dict[str, HostArray]()
        for branch in self.branches:
            outputs = self.networks[branch.name].forward(self.inputs(branch, tables))
            offset = self.offset(branch, found)
            found[branch.name] = outputs if offset is None else outputs + offset
        return np.concatenate(list(found.values()), axis=1)

    def tables(self, inputs: HostArray) -> Tables:
        by_stem = {name: stem.apply(inputs) for name, stem in self.stems.items()}
        return {branch: by_stem[stem] for branch, stem in self.stem_names.items()}

    def inputs(self, branch: BranchSpec, tables: Tables) -> HostArray:
        """What a branch's network sees."""
        if branch.after is None or not branch.directions:
            return tables[branch.name]
        features = self.networks[branch.after].layers[0].read(tables[branch.after])
        along = multiply(features, self.directions[branch.name])
        return np.concatenate([tables[branch.name], along], axis=1)

    def features(self, branch: BranchSpec) -> Features:
        """The columns of `inputs`."""
        own = self.stems[self.stem_names[branch.name]].features
        sources = tuple(sorted({at for each in own for at in each.sources} if branch.after else ()))
        return own + tuple(Feature(f"direction {at}", sources) for at in range(branch.directions))

    def offset(self, branch: BranchSpec, scores: dict[str, HostArray]) -> HostArray | None:
        """What a branch's outputs are added to, given the earlier branches' scores."""
        if branch.start is None:
            return None
        if branch.after is None or branch.start == 0:
            return self.baseline
        return branch.start * scores[branch.after] + (1 - branch.start) * self.baseline

    def dump(self, lean: Container[str] = ()) -> State:
        """All that a model file keeps. The branches named in `lean` keep no optimiser."""
        return {
            "stems": {name: stem.state() for name, stem in self.stems.items() if stem.layers},
            "baseline": self.baseline,
            "networks": {
                branch.name: self.networks[branch.name].dump(branch.name in lean)
                for branch in self.branches
            },
            "directions": dict(sorted(self.directions.items())),
        }

    @classmethod
    def load(cls, spec: ModelSpec, state: State, features: Features) -> "Member":
        member = cls(spec.chains, checked_array(state["baseline"], (spec.n_scores,)))
        for branch in member.stem_owners:
            states = state["stems"].get(branch.name, [])
            member.stems[branch.name] = Stem.load(branch, features, states)
        for branch in spec.chains:
            name, seen = branch.name, member.features(branch)
            network = Network(branch, len(seen), features=seen)
            member.networks[name] = network.load(state["networks"][name])
            if branch.after is not None and branch.directions:
                first = member.networks[branch.after].layers[0]
                read = first.read(np.zeros((1, first.site.n_inputs), np.float32))
                shape = (read.shape[1], branch.directions)
                member.directions[name] = checked_array(state["directions"][name], shape)
        return member
