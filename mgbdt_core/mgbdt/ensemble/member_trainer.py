"""A member while it trains: its rows, and its branches' scores on them so far."""

from dataclasses import replace

import numpy as np

from mgbdt.data.features import Features
from mgbdt.ensemble.directions import find_directions
from mgbdt.ensemble.member import Member, Tables
from mgbdt.runtime import Key
from mgbdt.specs import BranchSpec, ModelSpec
from mgbdt.training import Callback
from mgbdt.training.dataset import Dataset
from mgbdt.training.fitting import fit_chain
from mgbdt.training.monitor import Metric
from mgbdt.training.snapshot import Recorder, Snapshot
from mgbdt.training.stem import Stem
from mgbdt.types import HostArray


class MemberTrainer:
    def __init__(
        self,
        spec: ModelSpec,
        features: Features,
        data: Dataset,
        valid: Dataset | None,
        key: Key,
        earlier: Member | None = None,
        is_refitted: bool = False,
    ) -> None:
        """`earlier` is this member as an earlier fit left it, for a warm start. If the model
        `is_refitted` on all rows, even a single chain keeps its held-out scores."""
        # The earlier trees correct the earlier constant, whatever the new rows' own is.
        baseline = earlier.baseline if earlier and spec.from_baseline else data.baseline(spec)
        self.member, self.key = Member(spec.chains, baseline), key
        member, by_stem = self.member, {}
        start = np.tile(baseline, (len(data.inputs), 1))
        self._earlier = dict(earlier.networks) if earlier else {}
        for branch in member.stem_owners:
            name = branch.name
            member.stems[name], by_stem[name] = Stem.fit(
                branch, features, replace(data, offset=start), key.child("stem", name)
            )
            if earlier and not member.stems[name].agrees_with(earlier.stems[name], data.inputs):
                self._earlier.clear()
        tables = {branch: by_stem[stem] for branch, stem in member.stem_names.items()}
        # The tables hold all the inputs, so the member's own copy of them can be freed.
        self._sets = [(replace(data, inputs=np.empty((len(data.inputs), 0))), tables)]
        if valid is not None and len(valid.inputs):
            self._sets.append((valid, member.tables(valid.inputs)))
        self._scores: list[dict[str, HostArray]] = [{} for _ in self._sets]
        self._is_composite = spec.is_composite
        self._scores_held_out = spec.is_composite or is_refitted
        self._unchanged: set[str | None] = {None}

    def train(
        self,
        branch: BranchSpec,
        callback: Callback,
        resumed: Snapshot | None = None,
        record: Recorder | None = None,
        metric: Metric | None = None,
    ) -> None:
        """Fit one branch. The branch that it comes after must be done."""
        member = self.member
        key = self.key.child(branch.name) if self._is_composite else self.key
        if branch.after is not None and branch.directions:
            parent, table = member.networks[branch.after], self._sets[0][1][branch.after]
            member.directions[branch.name] = find_directions(parent, table, branch, key)
        seen = [
            self._as_seen(branch, *rows, scores)
            for rows, scores in zip(self._sets, self._scores, strict=True)
        ]
        warm, valid = self._warm_start(branch), seen[1] if seen[1:] else None
        network = fit_chain(
            branch,
            seen[0],
            valid,
            [callback],
            key,
            resumed=resumed or warm,
            record=record,
            features=member.features(branch),
            metric=metric,
        )
        member.networks[branch.name] = network
        if warm and warm.best_epoch == network.best_epoch:
            self._unchanged.add(branch.name)

        starts_another = any(
            other.after == branch.name and other.start for other in member.branches
        )
        for place, (rows, scores) in enumerate(zip(seen, self._scores, strict=True)):
            if starts_another or (place > 0 and self._scores_held_out):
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

    def _as_seen(
        self, branch: BranchSpec, rows: Dataset, tables: Tables, scores: dict[str, HostArray]
    ) -> Dataset:
        offset = self.member.offset(branch, scores)
        if offset is not None:
            offset = np.broadcast_to(offset, (len(rows.inputs), offset.shape[-1])).copy()
        return replace(rows, inputs=self.member.inputs(branch, tables), offset=offset)
