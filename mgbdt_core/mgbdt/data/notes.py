"""`Notes`: what a fit decided and measured, which a model keeps for its `summary()`."""

from pydantic import BaseModel, ConfigDict, NonNegativeInt


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Score(_Record):
    """A figure on held-out rows, beside that of the best constant."""

    name: str
    value: float
    constant: float
    n_rows: NonNegativeInt


class Notes(_Record):
    """A model from an earlier release has blank ones."""

    folds: str = ""
    """Which inner folds were used and why, in whole sentences."""
    remarks: tuple[str, ...] = ()
    """Sentences on where the method differed from the one that was asked for."""
    scores: tuple[Score, ...] = ()
    giveaways: tuple[NonNegativeInt, ...] = ()
    """The positions of the columns that predict the target almost perfectly by themselves."""
    subject: NonNegativeInt | None = None
    """The position of the column that names each row's subject, whether declared or found."""
