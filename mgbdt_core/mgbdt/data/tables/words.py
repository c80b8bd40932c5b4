"""Free text as TF-IDF vectors, and the linear scores that a model reads in its place."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count, pairwise
from typing import Any, Self

import numpy as np

from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.text import fold
from mgbdt.types import HostArray, State

MAX_TERMS = 50_000
MAX_SCORES = 32

_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
"""Thai, Lao, Japanese and Chinese put no spaces between words, so each character counts as one."""
_MARKS = "\u0300-\u036f\u0900-\u0dff"
"""Accents and Indic vowel signs, at which `\\w` would break a word."""
_TOKEN = re.compile(
    rf"[{_UNSPACED}!?\u2600-\u27bf\U0001f300-\U0001faff]|(?:[^\W{_UNSPACED}]|[{_MARKS}'])+"
)
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W\d_][^\s{_UNSPACED}]*")
_STEM_LETTERS = 5
_SAMPLED_TEXTS = 1000
_LONG_TEXT_WORDS, _MANY_LONG_TEXTS = 8, 64


def split_terms(text: str) -> list[str]:
    """A text's words, its pairs of words, and the beginnings of its long words."""
    words = _TOKEN.findall(fold(text).replace("’", "'"))
    stems = [word[:_STEM_LETTERS] + "*" for word in words if len(word) >= _STEM_LETTERS]
    return [*words, *map(" ".join, pairwise(words)), *stems]


def is_free_text(cells: Cells) -> bool:
    """Whether a column holds phrases that mostly differ, or many long ones, rather than labels."""
    if cells.kind != "text" or cells.declared_categorical:
        return False
    counts = cells.counts()
    sample = cells.values[:: len(cells.values) // _SAMPLED_TEXTS + 1]
    words = np.mean([len(_WORD.findall(str(text))) for text in sample])
    if words >= _LONG_TEXT_WORDS and len(counts) > _MANY_LONG_TEXTS:
        return True
    # The commonest text may be a stand-in, such as "No comment".
    return bool(
        words >= 2.5 and 2 * len(counts) > max(counts.sum() - counts.max(), _MANY_LONG_TEXTS)
    )


def learn_terms(texts: Sequence[str]) -> tuple[tuple[str, ...], HostArray, Any]:
    """The terms that several texts share, their inverse frequencies, and the texts' vectors."""
    from sklearn.feature_extraction.text import CountVectorizer

    counter = CountVectorizer(analyzer=split_terms, min_df=2, max_features=MAX_TERMS)
    counts = counter.fit_transform(texts)
    holders = np.bincount(counts.indices)
    idf = (np.log((1 + len(texts)) / (1 + holders)) + 1).astype(np.float32)
    return tuple(counter.get_feature_names_out().tolist()), idf, _weigh(counts, idf)


@dataclass(frozen=True, eq=False)
class TextModel:
    """A linear map from one column's TF-IDF vectors to a few scores.

    Attributes
    ----------
    source : int
        The position of the column.
    terms : tuple of str
        As `split_terms` gives them.
    idf : ndarray of shape (terms,)
    weights : ndarray of shape (terms, scores)
    """

    source: int
    terms: tuple[str, ...]
    idf: HostArray
    weights: HostArray

    @property
    def width(self) -> int:
        return int(self.weights.shape[1])

    def scores(self, cells: Cells) -> HostArray:
        """Shape (rows, scores), with NaN for a gap."""
        counts = self._counter.transform(map(str, cells.values.tolist()))
        found = np.vstack([_weigh(counts, self.idf) @ self.weights, np.full(self.width, np.nan)])
        return np.asarray(found[cells.per_row(np.arange(len(cells.values)), -1)], np.float32)

    def state(self) -> State:
        return {
            "source": self.source,
            "terms": self.terms,
            "idf": self.idf,
            "weights": self.weights,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        model = cls(state["source"], tuple(state["terms"]), state["idf"], state["weights"])
        size, arrays = len(set(model.terms)), (model.idf, model.weights)
        if not (
            type(model.source) is int
            and all(isinstance(term, str) for term in model.terms)
            and all(isinstance(each, np.ndarray) and each.dtype == np.float32 for each in arrays)
            and model.idf.shape == model.weights.shape[:-1] == (len(model.terms),) == (size,)
            and size > 0 < model.width <= MAX_SCORES
            and all(np.isfinite(each).all() for each in arrays)
        ):
            raise ValueError("a text column's terms don't match their weights")
        return model

    @cached_property
    def _counter(self) -> Any:
        from sklearn.feature_extraction.text import CountVectorizer

        return CountVectorizer(analyzer=split_terms, vocabulary=dict(zip(self.terms, count())))


def _weigh(counts: Any, idf: HostArray) -> Any:
    """Counts of terms as vectors of length 1."""
    vectors = counts.astype(np.float64)
    vectors.data = (1 + np.log(vectors.data)) * idf[vectors.indices]
    rows = np.repeat(np.arange(vectors.shape[0]), np.diff(vectors.indptr))
    vectors.data /= np.sqrt(np.bincount(rows, vectors.data**2))[rows]
    return vectors
