"""`ModelSpec`: a whole model, as one chain of layers or as branches under a head."""

from itertools import takewhile
from typing import Annotated, Any, Literal, Self

from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from mgbdt.registry import default
from mgbdt.runtime import HOST, Device
from mgbdt.specs.base import Spec
from mgbdt.specs.families import (
    BackendSpec,
    FinisherSpec,
    LayerSpec,
    LossSpec,
    RegularizerSpec,
    StrategySpec,
    TableLayerSpec,
)
from mgbdt.specs.interactions import Interactions

MAX_LAYERS = 256
Share = Annotated[float, Field(ge=0, le=1)]


class ChainSpec(Spec):
    """A chain: layers in a row that train together, with their loss and when to stop."""

    layers: Annotated[tuple[LayerSpec, ...], Field(min_length=1, max_length=MAX_LAYERS)]
    """From the input up. All but the last are hidden layers."""
    strategy: StrategySpec = Field(default_factory=lambda: default("strategy"))
    """How each layer gets its target."""
    loss: LossSpec | None = None
    """The default is cross-entropy for classes and squared error for numbers."""
    epochs: PositiveInt = 50
    """The most epochs to train for."""
    patience: PositiveInt | None = None
    """Stop after this many epochs without a better validation loss, and keep the best epoch."""
    min_gain: Share = 1e-4
    """The relative fall in the validation loss that counts as an improvement for `patience`."""
    signs: tuple[Literal[-1, 0, 1], ...] = ()
    """Filled in by a fit: the estimator's `monotone_constraints`, for each encoded column."""
    interactions: Interactions | None = None
    """Filled in by a fit: the estimator's `interaction_constraints`, by column position."""

    @property
    def n_scores(self) -> int:
        """The top layer's width, or 0 until that is filled in."""
        return self.layers[-1].width or 0

    @property
    def stem(self) -> tuple[LayerSpec, ...]:
        """The feature layers that it starts with."""
        return tuple(takewhile(lambda x: x.implementation.supports("features"), self.layers))

    @property
    def body(self) -> tuple[LayerSpec, ...]:
        """The layers above those."""
        return self.layers[len(self.stem) :]

    def table_signs(self, count: int) -> tuple[int, ...]:
        """The monotone signs of `count` columns. Derived features are unconstrained."""
        return (self.signs + (0,) * count)[:count] if self.signs else ()

    def build_loss(self, device: Device = HOST) -> Any:
        """The `Loss` of a spec that has been filled in."""
        if self.loss is None:
            raise ValueError("This spec hasn't been resolved, and has no loss yet.")
        return self.loss.build(device)


class BranchSpec(ChainSpec):
    """A stack of layers that predicts the target by itself, perhaps building on an earlier one."""

    name: str
    """What `after`, `history_` and the columns of `transform` call it."""
    after: str | None = None
    """An earlier branch, which is trained first on the same rows."""
    start: Share | None = None
    """Start from a blend of that branch's scores, with this weight, and the best constant."""
    directions: Annotated[int, Field(ge=0, le=512)] = 0
    """Extra inputs: projections of the table along that branch's input gradients."""

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        if self.after is None and (self.start or self.directions):
            raise ValueError("start and directions come from another branch: name it in 'after'.")
        return self


class MaskingSpec(ChainSpec):
    """A model that learns to rebuild whole rows from copies in which some cells are hidden."""

    share: Annotated[float, Field(gt=0, lt=1)] = 0.25
    """The share of each copy's cells that is hidden."""
    copies: PositiveInt = 32
    """The copies of each row. A large table gets fewer."""


class ModelSpec(ChainSpec):
    """A whole model: one stack of layers, or several branches under a head that blends them."""

    features: tuple[TableLayerSpec, ...] | None = None
    """The layers that derive features from the table's own columns, for all branches to read. None
    gives the usual ones, for dates and free text, and `[]` gives none."""
    branches: Annotated[tuple[BranchSpec, ...], Field(max_length=64)] = ()
    """With these, `layers` is a head, trained on the branches' scores for held-out rows."""
    bagged: bool = False
    """Train a copy of the model, called a member, on each fold and average their scores. Otherwise
    only the first fold is used."""
    folds: Annotated[int, Field(ge=2, le=1000)] = 5
    """The number of validation folds, unless the estimator's `cv` says otherwise."""
    members: Annotated[int, Field(ge=1, le=1000)] | None = None
    """If bagged, how many folds get a member. By default, and with `cv`, all do."""
    find_subjects: bool | Literal["if copied"] = True
    """Look for rows that belong together, where neither `subject` nor `groups` says which do.
    Without that search, the validation folds are of single rows. With "if copied", it runs only
    if over 2% of the rows repeat another exactly, as they do after oversampling."""
    from_baseline: bool = False
    """Add the best constant to the scores of a model without branches, as a booster does."""
    refit: Share | Literal["auto"] = 0.0
    """With branches or bagging: the weight of extra ensemble members that train on all rows, for
    the epochs that early stopping chose. With "auto", it is higher for a less noisy target."""
    refits: Annotated[int, Field(ge=1, le=100)] = 1
    """How many such members share that weight."""
    backend: BackendSpec | None = None
    """In place of the estimator's backend."""
    finishers: Annotated[tuple[FinisherSpec, ...], Field(max_length=64)] = Field(
        default_factory=lambda: default("finishers")
    )
    """The steps after training, in order."""
    regularizer: RegularizerSpec | None = None
    """Corrects the trained model's top tree layers, on its training rows."""
    max_levels: NonNegativeInt = 64
    """How many of a categorical column's most frequent levels are one-hot encoded."""
    statistics: bool = False
    """Put a `crosses` layer of single categories under each branch that has no feature layer."""
    masking: MaskingSpec | None = None
    """An autoencoder's second model, which imputes missing values and finds anomalies."""

    @property
    def is_composite(self) -> bool:
        """Whether it has branches or is bagged."""
        return self.bagged or bool(self.branches)

    @property
    def is_additive(self) -> bool:
        """Whether it is just one layer of tables."""
        is_alone = len(self.layers) == 1 and not self.branches
        return is_alone and self.layers[0].implementation.supports("tables")

    @property
    def n_members(self) -> int:
        """How many members validate on a fold, if the estimator has no `cv` of its own."""
        return min(self.members or self.folds, self.folds) if self.bagged else 1

    @property
    def holds_out(self) -> bool:
        """Whether a fit needs rows to validate on."""
        return self.is_composite or self.patience is not None

    @property
    def head_sees_table(self) -> bool:
        """Whether the head reads the table as well as the branches' scores."""
        return bool(self.branches) and self.layers[0].skip

    @property
    def chains(self) -> tuple[BranchSpec, ...]:
        """What each ensemble member trains: the branches, or else the layers as one branch."""
        if self.branches:
            return self.branches
        settings = {name: getattr(self, name) for name in ChainSpec.model_fields}
        start = 0 if self.from_baseline else None
        return (BranchSpec.model_construct(name="main", start=start, **settings),)

    def stages(self) -> list[list[BranchSpec]]:
        """The branches, in groups that depend only on earlier groups."""
        depths: dict[str | None, int] = {None: -1}
        for chain in self.chains:
            depths[chain.name] = depths[chain.after] + 1
        return [
            [chain for chain in self.chains if depths[chain.name] == depth]
            for depth in range(max(depths.values()) + 1)
        ]

    @model_validator(mode="after")
    def _check_branches(self) -> Self:
        names: list[str] = []
        for branch in self.branches:
            if branch.name in names:
                raise ValueError(f"Two branches are named {branch.name!r}.")
            if branch.after not in (None, *names):
                raise ValueError(
                    f"{branch.name!r} comes after {branch.after!r}, which isn't before it."
                )
            names.append(branch.name)
        if self.refit and not self.is_composite:
            raise ValueError("refit needs branches, or bagged = true.")
        return self
