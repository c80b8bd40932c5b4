"""`LayeredLeaves`: the `LeafView` of a multi-layered model."""

from collections.abc import Sequence
from copy import copy, deepcopy
from typing import Any

import numpy as np

from mgbdt.data.exposure import read_exposure
from mgbdt.ensemble.leaves import LinearPart, linear_parts
from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import Link
from mgbdt.interfaces.task import NumericTask
from mgbdt.leaves.view import Block, LeafView, Signs
from mgbdt.storage.saveable import dump_model
from mgbdt.types import HostArray, State


class LayeredLeaves(LeafView):
    """The tree layers that reach a fitted estimator's scores linearly."""

    def __init__(self, estimator: Any, monotone: Signs | None = None) -> None:
        self.estimator, self.monotone = estimator, monotone or {}
        self._parts, self.is_complete = linear_parts(estimator.model_)
        if bent := [each for each in estimator.model_.finishers if each.slope() is None]:
            source = ", which time= adds," if bent[0].supports("future") else ""
            raise SpecError(
                f"This model's leaves can't be corrected, as its {bent[0].spec.kind!r} "
                f"finisher{source} isn't linear in the scores. Fit it with other finishers."
            )
        if not self._parts:
            raise SpecError(
                "No tree layer reaches this model's scores linearly. That takes trees at the top, "
                "or under linear layers."
            )
        self.link, self._gain, self._constant = readout(estimator)

    def __reduce__(self) -> tuple[Any, ...]:
        """The parts would bring along all that the estimator's own pickle leaves out."""
        return type(self), (self.estimator, self.monotone)

    @property
    def columns(self) -> Sequence[str | int]:
        schema = self.estimator.schema_
        return list(schema.names or range(len(schema.columns)))

    def predict(self, X: Any) -> HostArray:
        outputs = self.estimator._apply(X, self.estimator.model_.forward)
        scores, schema = outputs @ self._gain + self._constant, self.estimator.schema_
        if schema.exposure is not None and self.link.name == "log":  # The solvers need finite logs.
            scores += np.log(read_exposure(schema, X).clip(1e-100))[:, None]
        return np.asarray(scores)

    def exposure(self, X: Any) -> HostArray | None:
        return read_exposure(self.estimator.schema_, X) if self._scores_are_rates else None

    @property
    def _scores_are_rates(self) -> bool:
        """Under a log link an exposure is part of the scores, as an offset is."""
        return self.estimator.schema_.exposure is not None and self.link.is_plain

    def representation(self, X: Any) -> HostArray:
        return np.asarray(self.estimator.transform(X))

    def blocks(self, X: Any) -> list[Block]:
        encoded = self.estimator.encode(X)
        model = self.estimator.model_
        known = model.known_shares(encoded) if model.known else None
        return [
            Block(
                part.booster.forest,
                part.inputs(encoded),
                part.gain @ self._gain,
                self._places(part, self.estimator._one_hot.width),
                None if part.booster.signs is None else part.booster.signs.tolist(),
                known if known is None or part.is_known else 1 - known,
            )
            for part in self._parts
        ]

    def with_values(self, values: Sequence[HostArray]) -> LeafView:
        estimator = deepcopy(self.estimator)
        for part, leaves in zip(linear_parts(estimator.model_)[0], values, strict=True):
            part.booster.restore({"forests": [part.booster.forest.with_values(leaves)]})
        return LayeredLeaves(estimator, self.monotone)

    def promising(self, lower: float, upper: float, monotone: Signs) -> LeafView:
        estimator = self.estimator
        if (lower, upper) != (self.link.lower, self.link.upper):
            if self.link.classes is not None:
                raise SpecError("'bounds' can't limit an MGBDTClassifier's probabilities.")
            if self._scores_are_rates and not {lower, upper} <= {-np.inf, 0, np.inf}:
                raise SpecError(
                    "With an exposure, 'bounds' other than 0 need a loss with a log link, such as "
                    "'poisson'."
                )
            estimator, limits = copy(estimator), np.array([[lower], [upper]], np.float64)
            estimator._task = estimator._task.with_limits(limits)
        return LayeredLeaves(estimator, monotone)

    def check_offset(self, offset: Any) -> None:
        if self.link.classes is None:
            self.estimator._check_offset(offset)
        elif offset is not None:
            raise SpecError("An MGBDTClassifier takes no offset.")

    def state(self) -> State:
        return {"layers": dump_model(self.estimator), "monotone": dict(self.monotone)}

    def _places(self, part: LinearPart, n_encoded: int) -> HostArray:
        places, features = np.full(len(self.columns), -1), part.member.features(part.branch)
        uses = np.bincount([at for each in features for at in each.sources], minlength=len(places))
        for at, feature in enumerate(features[:n_encoded] if part.layer == 0 else ()):
            if feature.kind == "number" and uses[feature.sources[0]] == 1:
                places[feature.sources[0]] = at
        return places


def readout(estimator: Any) -> tuple[Link, HostArray, HostArray]:
    """The link, and the matrix and constant that turn the top layer's outputs into its scores."""
    loss, target = estimator.spec_.build_loss(), estimator._task
    name, width = loss.link_name, estimator.model_.widths[-1]
    if target.supports("categorical") and name == "softmax":
        is_binary = len(target.labels) == 2
        gain = np.array([[-1.0], [1.0]])[-width:] if is_binary else np.eye(width)
        return Link("logit" if is_binary else name, classes=target.labels), gain, np.zeros(1)
    if isinstance(target, NumericTask) and width == target.width:
        centre, spread = target.scaling.centre, target.scaling.spread
        lower, upper = float(target.limits[0].min()), float(target.limits[1].max())
        if name == "identity":
            return Link(lower=lower, upper=upper), np.diag(spread), centre
        if name == "log" and not centre.any() and spread.all():
            link = Link(name, loss.variance_power or 1.0, lower=lower or -np.inf, upper=upper)
            return link, np.eye(width), np.log(spread)
    if target.supports("queries"):
        raise SpecError("A ranker can't be corrected, as its loss compares the rows of a query.")
    raise SpecError(
        f"This model can't be corrected under the {loss.spec.kind!r} loss, whose link is {name!r}. "
        "That takes the identity, a log of a target that isn't centred, or one label's softmax."
    )
