"""Free text as TF-IDF vectors."""

import re
import unicodedata
from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from itertools import count, pairwise
from typing import Any

import numpy as np

from mgbdt.data.tables.blurring import FEWEST_ROWS
from mgbdt.data.tables.cells import Cells
from mgbdt.data.tables.digests import key_of
from mgbdt.data.tables.text import fold
from mgbdt.types import HostArray

_STEM_LETTERS = 5
_SAMPLED_TEXTS = 1000
_LONG_TEXT_WORDS, _MANY_LONG_TEXTS = 8, 64
_USUAL_WORD, _LONG_WORD = 4, 10
"""In characters."""

_CASELESS = "\x01"
"""Put before each letter of a script without capitals. Only such scripts go without spaces."""
_CASELESS_RUN = re.compile(rf"(?:{_CASELESS}\w[^\w\s{_CASELESS}]*)+")
_WORD = re.compile(rf"{_CASELESS_RUN.pattern}|[^\s{_CASELESS}]+")

_LISTED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
_FORMAT_2_WORD = re.compile(
    rf"[{_LISTED}!?\u2600-\u27bf\U0001f300-\U0001faff]"
    rf"|(?:[^\W{_LISTED}]|[\u0300-\u036f\u0900-\u0dff'])+"
)


class _Spacing(dict[int, str]):
    """For `str.translate`: puts spaces where a word must end, by Unicode's properties."""

    def __missing__(self, code: int) -> str:
        char, category = chr(code), unicodedata.category(chr(code))
        if char in "!?" or category in ("So", "Cn") or _is_ideograph(char):
            spaced = f" {char} "
        elif category == "Lo":
            spaced = _CASELESS + char
        elif category[0] in "LMN" or char in "_'’":
            spaced = char.replace("’", "'")
        else:  # Joiners and soft hyphens are within words.
            spaced = "" if category == "Cf" and char != "\N{ZERO WIDTH SPACE}" else " "
        self[code] = spaced
        return spaced


_SPACING = _Spacing()


def _is_ideograph(char: str) -> bool:
    """Whether it is a wide letter, as Chinese and kana are, and not a block of smaller letters."""
    is_block = unicodedata.normalize("NFD", char)[1:].isalpha()
    return char.isalpha() and unicodedata.east_asian_width(char) == "W" and not is_block


def split_terms(text: str) -> list[str]:
    """A text's words, its pairs of words, and the beginnings of its long words.

    A run of letters that have no case may be many words, so it also gives each of its letters,
    with their marks, and each two and three in a row.
    """
    return _spaced_terms(_spaced(text))


def _spaced(text: str) -> str:
    return " ".join(fold(text).translate(_SPACING).split())


def _spaced_terms(spaced: str) -> list[str]:
    if _CASELESS not in spaced:
        return _word_terms(spaced.split())
    terms = _word_terms([word.replace(_CASELESS, "") for word in _WORD.findall(spaced)])
    for run in _CASELESS_RUN.findall(spaced):
        letters = run.split(_CASELESS)[1:]
        for size in range(1, min(4, len(letters))):
            terms += ("".join(letters[at : at + size]) for at in range(len(letters) - size + 1))
    return terms


def _word_terms(words: list[str]) -> list[str]:
    stems = [word[:_STEM_LETTERS] + "*" for word in words if len(word) >= _STEM_LETTERS]
    return [*words, *map(" ".join, pairwise(words)), *stems]


def _format_2_terms(text: str) -> list[str]:
    return _word_terms(_FORMAT_2_WORD.findall(fold(text).replace("’", "'")))


def _count_words(text: str) -> float:
    """About how many words a text has. An email address or a code is one."""
    total = 0.0
    for chunk in filter(lambda chunk: any(map(str.isalpha, chunk)), text.split()):
        if chunk.isascii():
            total += 1
            continue
        runs = _CASELESS_RUN.findall(chunk.translate(_SPACING))
        length = len("".join(runs).replace(_CASELESS, ""))
        unspaced = length / _USUAL_WORD if length > _LONG_WORD else 0
        total += max(1, unspaced + sum(map(_is_ideograph, chunk)))
    return total


def is_free_text(cells: Cells) -> bool:
    """Whether a column holds phrases that mostly differ, or many long ones, rather than labels."""
    if cells.kind != "text" or cells.declared_categorical:
        return False
    counts = cells.counts()
    sample = cells.values[:: len(cells.values) // _SAMPLED_TEXTS + 1]
    words = np.mean([_count_words(str(text)) for text in sample])
    if words >= _LONG_TEXT_WORDS and len(counts) > _MANY_LONG_TEXTS:
        return True
    # The commonest text may be a stand-in, such as "No comment".
    return bool(
        words >= 2.5 and 2 * len(counts) > max(counts.sum() - counts.max(), _MANY_LONG_TEXTS)
    )


def learn_terms(texts: Sequence[str], max_terms: int) -> tuple[tuple[str, ...], HostArray, Any]:
    """The terms that two texts share, their inverse frequencies, and the texts' vectors.

    A term in only a few may be someone's name or number, so its digest takes its place. Texts that
    differ only in case, spacing or punctuation count as one.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    distinct: dict[str, int] = {}
    places = [distinct.setdefault(_spaced(text), len(distinct)) for text in texts]
    counter = CountVectorizer(analyzer=_spaced_terms, min_df=2, max_features=max_terms)
    counts = counter.fit_transform(distinct)
    holders = np.bincount(counts.indices)
    terms = counter.get_feature_names_out()
    terms[holders < FEWEST_ROWS] = list(map(_digest, terms[holders < FEWEST_ROWS]))
    terms, kept = np.unique(terms, return_index=True)  # Their old order would hint at spellings.
    idf = (np.log((1 + len(distinct)) / (1 + holders[kept])) + 1).astype(np.float32)
    return tuple(terms.tolist()), idf, weigh(counts[:, kept], idf)[places]


def _digest(term: str) -> str:
    """No other term starts with #."""
    return "#" + b64encode(key_of(term, 0)).decode()


def term_counter(terms: Sequence[str], is_format_2: bool) -> Any:
    """A `CountVectorizer` of the terms that `learn_terms` gave.

    Format 2 of the model file knew only some scripts, and its terms need its way of splitting.
    """
    from sklearn.feature_extraction.text import CountVectorizer

    held = dict(zip(terms, count()))
    analyzer = _format_2_terms if is_format_2 else partial(_held_terms, held)
    return CountVectorizer(analyzer=analyzer, vocabulary=held)


def _held_terms(held: dict[str, int], text: str) -> list[str]:
    return [term if term in held else _digest(term) for term in split_terms(text)]


def weigh(counts: Any, idf: HostArray) -> Any:
    """Counts of terms as TF-IDF vectors of length 1."""
    vectors = counts.astype(np.float64)
    vectors.data = (1 + np.log(vectors.data)) * idf[vectors.indices]
    rows = np.repeat(np.arange(vectors.shape[0]), np.diff(vectors.indptr))
    vectors.data /= np.sqrt(np.bincount(rows, vectors.data**2))[rows]
    return vectors
