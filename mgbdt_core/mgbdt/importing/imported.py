"""`ImportedForest`: a forest that takes the tables its original model takes."""

from typing import Any

from numpy.typing import ArrayLike

from mgbdt.data.reader import Reader
from mgbdt.forest import Forest
from mgbdt.types import HostArray


class ImportedForest(Forest):
    """Passes each table through `reader`. `plain` is the forest on what the reader gives."""

    plain: Forest
    reader: Reader

    def __init__(self, plain: Forest, reader: Reader) -> None:
        vars(self).update(plain.arrays(), n_inputs=plain.n_inputs, plain=plain, reader=reader)

    def predict(self, X: Any, n_jobs: int | None = -1) -> HostArray:
        return self.plain.predict(self.reader.read(X), n_jobs)

    def accumulate(self, X: Any, outputs: HostArray) -> None:
        self.plain.accumulate(self.reader.read(X), outputs)

    def apply(self, X: Any, n_jobs: int | None = -1) -> HostArray:
        return self.plain.apply(self.reader.read(X), n_jobs)

    def with_values(self, values: ArrayLike, base: ArrayLike | None = None) -> "ImportedForest":
        return ImportedForest(self.plain.with_values(values, base), self.reader)

    def __reduce__(self) -> tuple[Any, ...]:
        return ImportedForest, (self.plain, self.reader)
