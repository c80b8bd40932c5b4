import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.metrics import ndcg_score
from sklearn.model_selection import GroupKFold, cross_val_score

import mgbdt
from mgbdt.errors import DataError, SpecError


def searches(n_queries=120, seed=0):
    """Ten results for each search, in a random order. `ease` says nothing within a search."""
    random = np.random.default_rng(seed)
    query = np.arange(10 * n_queries) // 10
    match, price = random.normal(size=(2, len(query)))
    brand, ease = random.choice(list("abc"), len(query)), random.normal(size=n_queries)[query]
    worth = match - abs(price) + (brand == "a") + ease + 0.3 * random.normal(size=len(query))
    X = pd.DataFrame({"match": match, "price": price, "brand": brand, "ease": ease})
    X["search"] = [f"secret {seed} {each}" for each in query]
    order = random.permutation(len(X))
    return X.iloc[order].reset_index(drop=True), np.digitize(worth, [0, 1, 2])[order]


def ranker(preset="fast", **params):
    return mgbdt.MGBDTRanker(preset, **{"query": "search", "random_state": 0} | params)


def reference_ndcg(X, y, scores, k=10):
    rows = [own.to_numpy() for _, own in X.index.to_series().groupby(X["search"])]
    return np.mean(
        [ndcg_score([2.0 ** y[at] - 1], [scores[at]], k=k) for at in rows if y[at].any()]
    )


X, y = searches()
NEW, new_y = searches(seed=1)


@pytest.fixture(scope="module")
def model():
    return ranker("auto").fit(X, y)


def test_it_orders_new_queries_better_than_their_strongest_column(model):
    assert reference_ndcg(NEW, new_y, NEW["match"].to_numpy()) < 0.93
    assert reference_ndcg(NEW, new_y, model.predict(NEW)) > 0.97


def test_score_is_scikit_learns_ndcg_even_with_ties(model):
    assert model.score(NEW, new_y) == pytest.approx(reference_ndcg(NEW, new_y, model.predict(NEW)))
    coarse = ranker(task={"kind": "ranking", "cutoff": 3}).fit(X[["brand", "search"]], y)
    scores = coarse.predict(NEW)
    assert len(np.unique(scores)) == 3
    assert coarse.score(NEW, new_y) == pytest.approx(reference_ndcg(NEW, new_y, scores, 3))


def test_it_stops_on_ndcg_and_says_so(model):
    single = ranker("residual", epochs=30, early_stopping=3).fit(X, y, eval_set=(NEW, new_y))
    curve = single.history_["NDCG@10"]
    assert single.best_epoch_ == np.argmax(curve) + 1
    assert max(curve) == pytest.approx(single.score(NEW, new_y))
    sections = model.summary().sections
    assert sections["Folds"] == ["5 folds kept each query whole."]
    assert sections["Held-out score"][1].startswith("NDCG@10 0.9")
    assert sections["Columns"][-1].endswith("the query")
    assert "Left out" not in sections


def test_the_query_is_no_feature_and_is_not_saved(model, tmp_path):
    assert_array_equal(model.predict(NEW.assign(search=7)), model.predict(NEW))
    assert b"secret" not in pickle.dumps(model)
    model.save(tmp_path / "model")
    loaded = mgbdt.load(tmp_path / "model")
    assert_array_equal(loaded.predict(NEW), model.predict(NEW))
    assert loaded.score(NEW, new_y) == model.score(NEW, new_y)


def test_explanations_add_up_and_give_the_query_nothing(model):
    found = model.explain(NEW[:5])
    assert_allclose(found.values.sum(1) + found.base_values, model.predict(NEW[:5]), atol=1e-4)
    assert not found.values[:, -1].any()
    assert model.feature_importances_.argmax() == 0


def test_lone_rows_and_queries_without_a_relevant_row_do_no_harm(model):
    extra, _ = searches(60, seed=2)
    extra.loc[:299, "search"] = [f"alone {at}" for at in range(300)]
    grades = np.r_[3 * (extra["match"][:300] < 0), np.zeros(300, int)]
    noisy = ranker("auto").fit(pd.concat([X, extra]), np.r_[y, grades])
    assert noisy.score(NEW, new_y) > model.score(NEW, new_y) - 0.005


def test_weights_count_whole_queries():
    both, grades = pd.concat([X, NEW]), np.r_[y, 3 - new_y]
    fits = (ranker().fit(both, grades, np.repeat(pair, len(X))) for pair in ([9, 1], [1, 9]))
    assert next(fits).score(X, y) > 0.95 > 0.7 > next(fits).score(X, y)


def test_an_array_with_long_query_numbers_in_a_search():
    numbers = pd.factorize(X["search"])[0] + 10**15
    table = np.column_stack([numbers, X["match"], X["price"]])
    scores = cross_val_score(ranker(query=0), table, y, groups=numbers, cv=GroupKFold(2))
    assert scores.min() > 0.9


def test_the_summary_scores_whole_queries_of_a_large_eval_set(monkeypatch):
    monkeypatch.setattr("mgbdt.ensemble.finishing.MOST_HELD_ROWS", 300)
    fitted = ranker().fit(X, y, eval_set=(NEW, new_y))
    said = fitted.summary().sections["Held-out score"][1]
    assert said.startswith(f"NDCG@10 {fitted.score(NEW, new_y):.4g},")


def test_a_query_whose_subject_is_missing_or_new_is_kept_whole():
    users = pd.factorize(X["search"])[0] // 4
    known, new = X.assign(user=np.where(users, users, np.nan)), NEW.assign(user=999)
    for options in ({}, {"eval_set": (new, new_y)}):
        assert ranker(subject="user").fit(known, y, **options).score(new, new_y) > 0.95
    for subject, table in {"search": X, "user": X.assign(user=1)}.items():
        folds = ranker(subject=subject).fit(table, y).summary().sections["Folds"]
        assert folds == ["5 folds kept each query whole."]


@pytest.mark.parametrize(
    ("change", "message"),
    [({"query": "brand"}, "another query"), ({"task": {"kind": "ranking", "cutoff": 3}}, "task")],
)
def test_a_warm_start_keeps_the_query_and_the_task(change, message):
    fitted = ranker("residual", epochs=2, early_stopping=False, warm_start=True).fit(X, y)
    with pytest.raises((DataError, SpecError), match=message):
        fitted.set_params(epochs=4, **change).fit(X, y)


def test_it_says_that_it_is_not_fitted_or_can_not_be_corrected(model):
    with pytest.raises(NotFittedError):
        ranker().predict(X)
    with pytest.raises(SpecError, match="A ranker can't be corrected"):
        mgbdt.regularize(model, X, y)


def test_monotone_constraints_hold():
    held = ranker(monotone_constraints={"price": -1}).fit(X, y)
    assert (held.predict(NEW.assign(price=NEW["price"] + 0.5)) <= held.predict(NEW) + 1e-6).all()


@pytest.mark.parametrize(
    ("params", "change", "message"),
    [
        ({"query": None}, {}, r"needs MGBDTRanker\(query="),
        ({"query": "serch"}, {}, "query.*'serch'"),
        ({}, {"X": X.assign(search=X["search"].mask(X.index == 3))}, "missing.*position 3"),
        ({}, {"X": X.assign(search=np.where(X.index == 4, np.nan, 1))}, "missing.*position 4"),
        ({}, {"y": y - 1}, "negative grade"),
        ({}, {"y": 100 * y}, "limit is 31"),
        ({}, {"y": 0 * y}, "no order to learn"),
        ({}, {"X": X.assign(search=X.index)}, "no order to learn"),
        ({}, {"X": X.assign(search=1)}, "one query"),
        ({}, {"sample_weight": 1 + y}, "varies within the query"),
        ({}, {"groups": X.index}, "several groups"),
        ({}, {"eval_set": (NEW, 0 * new_y)}, "No query of the eval_set"),
        ({"hidden": (4,)}, {}, "no hidden layer"),
        ({"eval_metric": "r2"}, {}, "takes no eval_metric"),
        ({"loss": "squared"}, {}, "Use: query_softmax"),
        ({"task": "numbers"}, {}, "takes no query"),
    ],
)
def test_bad_input_names_its_cause(params, change, message):
    with pytest.raises((DataError, SpecError), match=message):
        ranker(**params).fit(**{"X": X, "y": y} | change)


def test_a_dense_top_layer_is_refused():
    spec = {"layers": [{"kind": "dense"}], "strategy": "gradient"}
    with pytest.raises(SpecError, match="whole queries"):
        ranker("auto", spec=spec).fit(X, y)
