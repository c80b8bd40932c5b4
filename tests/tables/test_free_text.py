import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import TimeSeriesSplit

import mgbdt
from mgbdt.data.tables import Schema
from mgbdt.data.tables.cells import cells_of
from mgbdt.data.training_reader import TrainingReader
from mgbdt.errors import DataError, SpecError
from mgbdt.onnx import to_onnx
from mgbdt.specs import TaskSpec
from mgbdt.training.table_layers import cross_fit_again
from mgbdt_plugins.layers.text.words import is_free_text, split_terms
from tests.tables.reading import read_with_layers

TOPICS = [["late", "parcel"], ["refund", "invoice"], ["crash", "login"]]
FILLERS = [f"w{number}" for number in range(300)]


def tickets(n_rows, seed, n_classes=3, wrong=0.0):
    """`note` names the class, except in a share of the rows. `chat` is noise."""
    random = np.random.default_rng(seed)
    y = random.integers(n_classes, size=n_rows)
    told = np.where(random.random(n_rows) < wrong, random.integers(n_classes, size=n_rows), y)
    note = [" ".join([*random.choice(FILLERS, 8), random.choice(TOPICS[at])]) for at in told]
    chat = [" ".join(random.choice(FILLERS, 9)) for _ in y]
    return pd.DataFrame({"x": random.normal(size=n_rows), "note": note, "chat": chat}), y


def read(X, y, *others, **settings):
    return read_with_layers("classes", X, y, *others, **settings)


def scored(schema):
    return sorted(set(schema.sources[len(schema.columns) :].tolist()))


@pytest.fixture(scope="module")
def model():
    return mgbdt.MGBDTClassifier("fast", n_jobs=1, random_state=0).fit(*tickets(400, 0))


def test_free_text_is_found_and_learned_and_noise_is_left_out(model):
    assert model.score(*tickets(300, 1)) > 0.97
    assert scored(model.schema_) == [1]
    assert model.n_features_in_ == len(model.feature_importances_) == 3
    assert model.feature_importances_[1] > 0.9


def test_a_model_with_text_saves_and_reads_any_table(model, tmp_path):
    X = tickets(5, 1)[0].assign(note=["REFUND!", None, "", "unheard of", "7"])
    model.save(tmp_path / "model")
    loaded, expected = mgbdt.load(tmp_path / "model"), model.predict_proba(X)
    assert_array_equal(loaded.predict_proba(X), expected)
    assert loaded.predict(X.to_dict("records")[0]).tolist() == [1]
    assert loaded.predict_proba(X[:0]).shape == (0, 3)


def test_export_refuses_text_by_name(model):
    pytest.importorskip("onnx")
    with pytest.raises(SpecError, match="'note': it is read as free text"):
        to_onnx(model)


@pytest.mark.parametrize("copies", [1, 4])
def test_training_rows_score_no_better_than_new_ones(copies):
    X, y = tickets(500, 0, 2, wrong=0.5)
    X, y = pd.concat([X] * copies), np.tile(y, copies)
    (schema, examples), (later, truth) = read(X, y), tickets(2000, 1, 2, wrong=0.5)
    assert schema.sources.tolist() == [0, 1, 2, 1]
    honest = roc_auc_score(truth, schema.read(later)[:, 3])
    assert roc_auc_score(y, examples.matrix[:, 3]) < honest + 0.04
    assert roc_auc_score(y, schema.read(X)[:, 3]) > honest + 0.1


def test_words_that_only_name_a_group_are_no_evidence():
    X, _ = tickets(400, 0)
    groups = np.arange(400) // 5
    X["note"] = X["chat"] + [f" author{group}" for group in groups]
    y = np.random.default_rng(0).integers(2, size=80)[groups]
    assert read(X, y)[0].layers
    assert not read(X, y, None, groups)[0].layers


def test_a_time_series_validates_on_scores_from_the_past():
    X, y = tickets(600, 0, 2)
    y[:200] = 1 - y[:200]  # The words meant the opposite at first.
    scores = read(X, y, cv=TimeSeriesSplit(2))[1].matrix[:, 3]
    assert roc_auc_score(y[200:400], scores[200:400]) < 0.1


def test_rows_without_weight_are_scored_as_new_ones():
    X, y = tickets(200, 0)
    schema, examples = read(X, y, np.arange(200) >= 50)
    assert_array_equal(examples.matrix[:50], schema.read(X[:50]))


def test_text_names_the_columns():
    X, y = tickets(200, 0)
    assert not read(X, y, text=[])[0].layers
    assert not read(X, y, categorical=["note"])[0].layers
    X["note"] = X["note"].astype("category")
    assert scored(read(X[["x", "note"]], y, text=["note"])[0]) == [1]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"text": ["notes"]}, "text names 'notes'.*mean 'note'"),
        ({"text": ["x"]}, "text names column 'x', but it holds numbers"),
        ({"text": ["note"], "categorical": [1]}, "'note' is in both"),
    ],
)
def test_a_wrong_text_parameter_is_named(settings, message):
    with pytest.raises(DataError, match=message):
        mgbdt.MGBDTClassifier(**settings).fit(*tickets(20, 0))


def test_an_autoencoder_refuses_text_by_name():
    with pytest.raises(DataError, match="can't learn from the text in 'note'"):
        mgbdt.MGBDTAutoencoder(text=["note"]).fit(tickets(20, 0)[0])


def test_a_warm_start_gets_the_same_scores_or_is_refused():
    X, y = tickets(200, 0)
    schema, examples = read(X, y)
    reader = TrainingReader(TaskSpec.parse("classes").build(), "model")

    def again(X, y):
        return cross_fit_again(reader, schema, X, reader.read(schema, X, y)[1])

    assert_array_equal(again(X, y).matrix, examples.matrix)
    with pytest.raises(DataError, match="column 'note', so a warm start"):
        again(*tickets(200, 1))


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([f"Acme steel bolt M{n % 100}" for n in range(1000)], False),
        ([f"user-{n}@example.com" for n in range(1000)], False),
        (["No comment"] * 900 + [f"it came {n} days late" for n in range(100)], True),
        ([f"配送が{n}日遅れました" for n in range(100)], True),
    ],
)
def test_labels_are_not_free_text(values, expected):
    assert is_free_text(cells_of(np.array(values, object), "c")) == expected


def test_terms():
    assert split_terms("Don’t BUY!") == ["don't", "buy", "!", "don't buy", "buy !", "don't*"]
    assert split_terms("很好 अच्छा")[:3] == ["很", "好", "अच्छा"]


@pytest.mark.parametrize(
    "change", [{"source": 3}, {"terms": ["a"]}, {"idf": np.zeros(1)}, {"weights": None}]
)
def test_a_nonsensical_text_model_is_refused(model, change):
    state = model.schema_.state()
    state["layers"][0]["state"]["models"][0] |= change
    with pytest.raises(ValueError, match=r"text|absent column"):
        Schema.from_state(state)
