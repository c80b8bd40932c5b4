"""`Model`: a whole fitted model. The simplest is one member with one chain and no head."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mgbdt.data.features import Features
from mgbdt.data.lookups import Lookups
from mgbdt.data.notes import Notes
from mgbdt.ensemble.member import Member
from mgbdt.ensemble.provenance import Provenance
from mgbdt.interfaces import Finisher, Task
from mgbdt.specs import FinisherSpec, ModelSpec
from mgbdt.storage import checked_array
from mgbdt.training.network import Network
from mgbdt.types import HostArray, State


@dataclass
class Model:
    """Its layers are those of its chain if it is just one. Otherwise layer 0 is the branches'
    scores, averaged over members, and the head's layers follow."""

    spec: ModelSpec
    members: list[Member]
    shares: HostArray
    """Each member's weight in the average."""
    head: Network | None = None
    origin: Provenance | None = None
    """Without it, the model can't be trained further."""
    finishers: list[Finisher[Any]] = field(default_factory=list)
    background: HostArray | None = None
    """Made-up rows like the training rows, as `Schema.read` gives them, for explanations."""
    known: "Model | None" = None
    """A second model, for subjects that training saw. This one is then for new subjects."""
    recogniser: Lookups = field(default_factory=Lookups)
    """Its outputs add up to the weight of `known` in each row's scores."""
    notes: Notes = field(default_factory=Notes)
    n_inputs: int | None = None
    """The inputs that the layers read, if an update has put category codes after them."""

    @property
    def chain(self) -> Network | None:
        """The one chain, if that is all there is."""
        return None if self.spec.is_composite else next(iter(self.members[0].networks.values()))

    @property
    def widths(self) -> list[int]:
        if self.chain:
            return self.chain.widths
        return [
            len(self.spec.chains) * self.spec.n_scores,
            *(self.head.widths if self.head else ()),
        ]

    def forward(self, inputs: HostArray, stop: int | None = None) -> HostArray:
        """The outputs of the layer below `stop`; by default, the model's scores."""
        if self.chain and stop is not None and stop < len(self.widths):
            # Two chains' hidden layers have nothing in common, so they can't be mixed.
            return (self.known or self)._forward(inputs, stop)
        return self.mix(inputs, lambda model, rows: model._forward(inputs[rows], stop))

    def mix(self, inputs: HostArray, answer: Callable[["Model", Any], HostArray]) -> HostArray:
        """Each row's answer from the model for new subjects, the one for known subjects, or both.

        `answer` is given one of the models, and an index of the rows that it must answer for.
        """
        if self.known is None:
            return answer(self, slice(None))
        mixed, shares = None, self.known_shares(inputs)
        for model, own in zip(self.parts, (1 - shares, shares), strict=True):
            if len(rows := np.flatnonzero(own)):
                found = answer(model, rows)
                if mixed is None:
                    mixed = np.zeros((len(inputs), *found.shape[1:]), found.dtype)
                mixed[rows] += (found.T * own[rows]).T
        return answer(self.alone, slice(None)) if mixed is None else mixed

    def known_shares(self, inputs: HostArray) -> HostArray:
        """For each row, the weight of the model for known subjects."""
        return np.asarray(sum(self.recogniser.apply(inputs).T, np.zeros(len(inputs), np.float32)))

    @property
    def alone(self) -> "Model":
        """Without the model for known subjects."""
        return replace(self, known=None, recogniser=Lookups()) if self.known else self

    @property
    def parts(self) -> list["Model"]:
        """The model for new subjects and, if there is one, the model for known subjects."""
        return [self.alone, self.known] if self.known else [self]

    def _forward(self, inputs: HostArray, stop: int | None) -> HostArray:
        outputs = self._through_layers(inputs[:, : self.n_inputs], stop)
        if stop is not None and stop < len(self.widths):
            return outputs
        return self.through_finishers(outputs, inputs)

    def through_finishers(self, scores: HostArray, inputs: HostArray) -> HostArray:
        for finisher in self.finishers:
            scores = finisher.apply(scores, self.shown(finisher, inputs))
        return scores

    def shown(self, finisher: Finisher[Any], inputs: HostArray) -> HostArray:
        """The columns of the encoded table that a finisher reads."""
        return inputs if finisher.supports("codes") else inputs[:, : self.n_inputs]

    def _through_layers(self, inputs: HostArray, stop: int | None) -> HostArray:
        if chain := self.chain:
            (stem,) = self.members[0].stems.values()
            outputs = np.asarray(chain.forward(stem.apply(inputs), stop=stop))
            is_based = self.spec.from_baseline and stop in (None, len(self.widths))
            return outputs + self.members[0].baseline if is_based else outputs
        outputs = self.shares[0] * self.members[0].scores(inputs)
        for share, member in zip(self.shares[1:], self.members[1:], strict=True):
            outputs += share * member.scores(inputs)
        return self.through_head(outputs, inputs, stop)

    def through_head(
        self, scores: HostArray, inputs: HostArray, stop: int | None = None
    ) -> HostArray:
        """The layers above the branches' scores."""
        if self.head and stop != 1:
            scores = self.head.forward(self.head_inputs(scores, inputs), stop=stop and stop - 1)
        return np.asarray(scores)

    def head_inputs(self, scores: HostArray, inputs: HostArray) -> HostArray:
        return np.hstack([scores, inputs]) if self.spec.head_sees_table else scores

    def histories(self) -> dict[str, list[float]]:
        """The first branch's losses, and those of each branch as "name/train" and "name/valid".

        They are averaged over the members that had the most to report. One that stopped early
        keeps its last loss.
        """
        found = {}
        for branch in self.spec.chains:
            each = [member.networks[branch.name].history for member in self.members]
            each = [history for history in each if len(history) == len(each[0])]
            for sample in each[0]:
                longest = max(len(history[sample]) for history in each)
                curves = [np.pad(h[sample], (0, longest - len(h[sample])), "edge") for h in each]
                curve = np.mean(curves, axis=0).tolist()
                if branch.name == self.spec.chains[0].name:
                    found[sample] = curve
                if self.spec.branches:
                    found[f"{branch.name}/{sample}"] = curve
        return found

    def dump(self) -> State:
        # An optimiser is most of a dense block's state. It is worth keeping only where training
        # was cut off by its limit, and so may go on exactly as a longer fit would have.
        stopped = {
            branch.name
            for branch in self.spec.chains
            if all(
                len(m.networks[branch.name].history["train"]) < branch.epochs for m in self.members
            )
        }
        return {
            "spec": self.spec.to_dict(),
            "members": [member.dump(stopped) for member in self.members],
            "shares": self.shares,
            "head": self.head and self.head.dump(),
            "origin": self.origin and self.origin.state(),
            "finishers": [{"spec": x.spec.to_dict(), "state": x.state()} for x in self.finishers],
            "background": self.background,
            "known": self.known and self.known.dump(),
            "recogniser": self.recogniser.state(),
            "notes": self.notes.model_dump(),
        }

    @classmethod
    def load(cls, spec: ModelSpec, state: State, features: Features, task: Task[Any]) -> "Model":
        members = [Member.load(spec, each, features) for each in state["members"]]
        if not members:
            raise ValueError("the model has no member")
        shares = checked_array(state["shares"], (len(members),))
        head = Network.head(spec, len(features)).load(state["head"]) if spec.branches else None
        origin = None if state["origin"] is None else Provenance.from_state(state["origin"])
        finishers = []
        for each in state["finishers"]:
            parsed = FinisherSpec.parse(each["spec"], saved=True)
            finishers.append(parsed.build(task, spec.build_loss(), len(features), spec.n_scores))
            finishers[-1].restore(each["state"])
        known = state["known"] and cls.load(spec, state["known"], features, task)
        recogniser = Lookups.from_state(state["recogniser"], len(features))
        if bool(known) != bool(recogniser.trees) or (known and known.known):
            raise ValueError("the model for known subjects doesn't match its recogniser")
        rest = finishers, state["background"], known or None, recogniser
        n_inputs = len(features) if task.one_hot and task.one_hot.coded else None
        return cls(spec, members, shares, head, origin, *rest, Notes(**state["notes"]), n_inputs)
