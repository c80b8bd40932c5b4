"""What the classifier, the regressor and the ranker share, and the autoencoder doesn't."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY
from math import isfinite
from typing import Any

from sklearn.utils.validation import check_is_fitted

from mgbdt.data.related import Related
from mgbdt.data.summary import Section, monotone_lines
from mgbdt.errors import SpecError
from mgbdt.estimators.base import MGBDTEstimator
from mgbdt.estimators.estimator import estimator
from mgbdt.estimators.inspection.drift import Drifts
from mgbdt.estimators.inspection.explanations import Explanations
from mgbdt.estimators.inspection.terms import Terms
from mgbdt.estimators.leaf_view import LayeredLeaves
from mgbdt.interfaces.convex import HasLeaves, LeafView
from mgbdt.interfaces.task import NumericTask
from mgbdt.specs import FinisherSpec, TableLayerSpec, TaskSpec


@estimator
class SupervisedEstimator(MGBDTEstimator, HasLeaves, Explanations, Drifts):
    """A multi-layered GBDT that predicts a target.

    Attributes
    ----------
    crosses_ : dict of str to float
        The statistics, combinations and arithmetic pairs that `crosses` layers added to the table,
        with the share of the ensemble members that kept each.
    terms_ : Terms
        With `preset="additive"`, the tables that make up the model.
    """

    _: KW_ONLY
    task: str | TaskSpec | dict[str, Any] | None = None
    """How the target is read and encoded: one of `mgbdt.available()["tasks"]`, or a dict of its
    `kind` and settings. By default, the estimator's own."""
    features: Sequence[str | TableLayerSpec | dict[str, Any]] | None = None
    """The layers that derive features from dates, text and other columns: names from
    `mgbdt.available()["features"]`, or dicts of a `kind` and settings. `[]` has none."""
    finishers: Sequence[str | FinisherSpec | dict[str, Any]] | None = None
    """The steps after training, in place of the preset's or the spec's: names from
    `mgbdt.available()["finishers"]`, or dicts of a `kind` and settings. `[]` has none."""
    subject: str | int | None = None
    """The name or position of the column that says which rows belong together, such as a customer
    or patient number. New rows may be of known subjects or of new ones."""
    time: str | int | None = None
    """The name or position of a column of dates or numbers, if new rows come later than the
    training rows. Validation then holds out whole periods, trends carry on, and intervals and
    probabilities allow for how far ahead a row lies."""
    related: Mapping[str, Related] | None = None
    """Other tables to learn from, such as a log of orders, each as a named `mgbdt.Related`.
    Prediction reads them too, unless it is given newer ones. `save` leaves them out."""
    monotone_constraints: Mapping[str | int, int] | Sequence[int] | None = None
    """A dict of signs by column name or position, or a list with a sign for each column. As a
    column grows, the prediction never falls (1), never rises (-1) or is free (0). With two classes,
    that is the probability of `classes_[1]`."""
    interaction_constraints: str | Sequence[Collection[str | int]] | None = None
    """Groups of columns, by name or position. The score is a sum of terms that each depend on one
    group. Groups may overlap, and the columns in none form one more. "pairwise" allows any two
    columns in a term, and "no_interactions" one."""
    crosses: bool = True
    """False leaves out the layer that adds target statistics of categories, combinations of
    columns, and sums, differences, products and ratios."""
    eval_metric: str | Callable[..., float] | None = None
    """What early stopping watches in place of the loss, and `history_` records: the name of a
    scikit-learn scorer, what `make_scorer` gives, or a function of `sklearn.metrics`."""

    def _asked_preset(self) -> str:
        return f"{super()._asked_preset()} {self.crosses}"

    def _summary_sections(self) -> list[Section]:
        kept = self.crosses_.items()
        crosses = [f"{name!r}, in {share:.0%} of the members" for name, share in kept]
        names = [name for name in getattr(self, "terms_", ()) if isinstance(name, tuple)]
        pairs = [f"A table of {first!r} by {second!r}" for first, second in names]
        return [
            *super()._summary_sections(),
            ("Derived", crosses + pairs),
            self._constraints_section(),
        ]

    def _constraints_section(self) -> Section:
        columns, features = self.schema_.columns, self._one_hot.features
        pairs = zip(features, self.spec_.signs, strict=False)
        signs = [(columns[feature.sources[0]].name, sign) for feature, sign in pairs if sign]
        classes = self._task.labels if self._task.supports("categorical") else None
        lines = monotone_lines(signs, classes)
        if allowed := self.spec_.interactions:
            groups = [group - {self.schema_.exposure} for group in allowed.groups]
            lines += allowed.replace(groups=groups).describe([column.name for column in columns])
            if isinstance(self._task, NumericTask) and self._loss.link_name != "log":
                ends = sorted({x for x in self._task.limits.ravel().tolist() if isfinite(x)})
                at = " and ".join(f"{end:g}" for end in ends)
                lines += [f"The terms are added, and then the sum is cut off at {at}."] * bool(ends)
        return "Constraints", lines

    @property
    def crosses_(self) -> dict[str, float]:
        """The features that were added, and the share of ensemble members that kept each."""
        check_is_fitted(self)
        shares, n_given = Counter[str](), self._one_hot.width
        for model in self.model_.parts:
            counts = Counter[str]()
            for member in model.members:
                added = (each for stem in member.stems.values() for each in stem.features[n_given:])
                counts.update(dict.fromkeys((each.name for each in added), 1))
            shares |= Counter({name: n / len(model.members) for name, n in counts.items()})
        return dict(shares.most_common())

    @property
    def terms_(self) -> Terms:
        """An additive model's tables, by a column's name or a pair of names."""
        check_is_fitted(self)
        return Terms(self)

    def leaf_view(self) -> LeafView:
        """The forests that the scores are linear in, which `regularize` corrects."""
        check_is_fitted(self)
        if self.schema_.relations:
            raise SpecError("A model with related= tables can't be corrected by regularize.")
        return LayeredLeaves(self)
