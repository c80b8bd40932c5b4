"""A member while it trains: its rows, and its branches' scores on them so far."""

from dataclasses import replace

import numpy as np

from mgbdt.ensemble.directions import find_directions
from mgbdt.ensemble.member import Member
from mgbdt.ensemble.statistics import Codes, Statistics
from mgbdt.runtime import Key
from mgbdt.specs import BranchSpec, ModelSpec
from mgbdt.training import Callback
from mgbdt.training.fitting import Dataset, fit_chain
from mgbdt.training.snapshot import Recorder, Snapshot
from mgbdt.types import HostArray


class MemberTrainer:
    def __init__(
        self,
        spec: ModelSpec,
        codes: Codes,
        data: Dataset,
        valid: Dataset | None,
        key: Key,
        earlier: Member | None = None,
    ) -> None:
        """`earlier` is this member as an earlier fit left it, for a warm start."""
        statistics, data = Statistics.fit(codes, data, spec.n_scores, key.child("statistics"))
        baseline = spec.build_loss().baseline(data.targets, data.weights, spec.n_scores)
        self.member, self.key = Member(spec.chains, statistics, baseline), key
        self._sets = [data]
        if valid is not None and len(valid.inputs):
            self._sets.append(replace(valid, inputs=statistics.apply(valid.inputs)))
        self._scores: list[dict[str, HostArray]] = [{} for _ in self._sets]
        self._is_composite = spec.is_composite
        self._earlier = dict(earlier.networks) if earlier else {}
        self._unchanged: set[str | None] = {None}

    def train(
        self,
        branch: BranchSpec,
        callback: Callback,
        resumed: Snapshot | None = None,
        record: Recorder | None = None,
    ) -> None:
        """Fit one branch. The branch that it comes after must be done."""
        member = self.member
        key = self.key.child(branch.name) if self._is_composite else self.key
        if branch.after is not None and branch.directions:
            parent, table = member.networks[branch.after], self._sets[0].inputs
            member.directions[branch.name] = find_directions(parent, table, branch, key)
        seen = [self._as_seen(branch, *pair) for pair in zip(self._sets, self._scores, strict=True)]
        warm, valid = self._warm_start(branch), seen[1] if seen[1:] else None
        network = fit_chain(branch, seen[0], valid, [callback], key, None, resumed or warm, record)
        member.networks[branch.name] = network
        if warm and warm.best_epoch == network.best_epoch:
            self._unchanged.add(branch.name)

        starts_another = any(
            other.after == branch.name and other.start for other in member.branches
        )
        for place, (rows, scores) in enumerate(zip(seen, self._scores, strict=True)):
            if starts_another or (place > 0 and self._is_composite):
                outputs = network.forward(rows.inputs)
                scores[branch.name] = outputs if rows.offset is None else outputs + rows.offset

    def held_out_scores(self) -> HostArray | None:
        """Every branch's scores on the validation rows, side by side."""
        if len(self._sets) == 1:
            return None
        return np.hstack([self._scores[1][branch.name] for branch in self.member.branches])

    def _warm_start(self, branch: BranchSpec) -> Snapshot | None:
        """A branch starts afresh if the one that it builds on has moved."""
        earlier = self._earlier.get(branch.name)
        if not earlier or branch.after not in self._unchanged or earlier.best_epoch > branch.epochs:
            return None
        return Snapshot.at_best(earlier, branch.epochs)

    def _as_seen(self, branch: BranchSpec, rows: Dataset, scores: dict[str, HostArray]) -> Dataset:
        offset = self.member.offset(branch, scores)
        if offset is not None:
            offset = np.broadcast_to(offset, (len(rows.inputs), offset.shape[-1])).copy()
        return replace(rows, inputs=self.member.inputs(branch, rows.inputs), offset=offset)
