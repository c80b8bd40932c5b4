"""Words are found in any script, and those of a few rows are never spelled out."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from mgbdt.data.tables import Schema
from mgbdt.data.tables.cells import cells_of
from mgbdt_plugins.layers.text.words import is_free_text, split_terms
from tests.tables.reading import read_with_layers

SCRIPTS = {
    "Khmer": (0x1780, 0x17B6, ""),
    "Burmese": (0x1000, 0x102B, ""),
    "Thai": (0x0E01, 0x0E34, ""),
    "Javanese": (0xA98F, 0xA9B4, ""),
    "Tibetan": (0x0F49, 0x0F72, "\u0f0b"),
    "Khmer with hidden spaces": (0x1780, 0x17B6, "\u200b"),
    "Arabic with vowels": (0x0628, 0x064E, " "),
    "Korean": (0xAC00, 0xB098, " "),
    "Rare Chinese": (0x20000, 0x20100, ""),
}
"""The first letter, the first vowel and what goes between words."""


def learn(notes, y):
    X = pd.DataFrame({"note": notes, "x": np.random.default_rng(0).normal(size=len(y))})
    return read_with_layers("classes", X, y)[0]


@pytest.mark.parametrize(("letter", "vowel", "space"), SCRIPTS.values(), ids=SCRIPTS)
def test_one_word_decides_the_label(letter, vowel, space):
    random = np.random.default_rng(0)
    syllables = [chr(letter + one) + chr(vowel + other) for one in range(12) for other in range(3)]
    words = ["".join(random.choice(syllables, 3)) for _ in range(60)]
    y = np.arange(500) % 2
    notes = [space.join(random.permutation([words[at], *random.choice(words[2:], 5)])) for at in y]
    scores = learn(notes[:300], y[:300]).read({"note": notes[300:], "x": [0.0] * 200})[:, -1]
    assert roc_auc_score(y[300:], scores) > 0.99


def test_marks_stay_in_their_word_and_scripts_part():
    assert split_terms("שָׁלוֹם")[0] == "שָׁלוֹם"
    assert split_terms("ល្អiPhoneល្អ")[:3] == ["ល្អ", "iphone", "ល្អ"]
    assert split_terms("re\N{SOFT HYPHEN}do") == ["redo"]


@pytest.mark.parametrize("name", ["김민{}", "नरेन्द्र शर्मा{}", "محمد حسن{}"])
def test_names_are_not_free_text(name):
    assert not is_free_text(cells_of(np.array(list(map(name.format, range(200))), object), "c"))


def test_no_term_identifies_a_few_rows():
    y = np.arange(300) % 2
    notes = [f"order {row} was {['late', 'early'][at]} today" for row, at in enumerate(y)]
    for row in range(4):
        notes[row] += ", says ann.okonkwo@example.org on 5550142"
    notes[10:30] = ["Call Vasquez when it comes", "call  VASQUEZ, when it comes."] * 10
    for row in range(40, 45):
        notes[row] += " in stock"
    terms = Schema.from_state(learn(notes, y).state()).layers[0].scorers[0].terms
    assert {"late", "early", "stock"} <= set(terms)
    assert not [term for term in terms for word in ("okonk", "55501", "vasqu") if word in term]


def test_a_word_of_a_few_texts_still_counts():
    y = np.arange(400) % 2
    words = [f"w{row % 100}x" for row in range(400)]
    learned = learn([f"order {row} says {word}" for row, word in enumerate(words)], y)
    schema = Schema.from_state(learned.state())
    assert not set(words) & set(schema.layers[0].scorers[0].terms)
    scores = schema.read({"note": words[:100], "x": [0.0] * 100})[:, -1]
    assert roc_auc_score(y[:100], scores) > 0.99
