import itertools

import numpy as np
import pytest
from sklearn.base import clone

import mgbdt
from mgbdt import MGBDTAutoencoder, MGBDTClassifier, MGBDTRegressor
from mgbdt.errors import ModelFileError, SpecError
from tests.data import classes, numbers

X, y = numbers(120, noise=1)
SMALL = {"hidden": (4, 4), "epochs": 4, "cv": 2, "random_state": 0, "n_jobs": 1}
MODELS = {
    "paper": MGBDTRegressor("paper", **SMALL),
    "stops early": MGBDTRegressor(
        "residual", **SMALL | {"epochs": 60}, learning_rate=0.5, early_stopping=3
    ),
    "fast": MGBDTRegressor("fast", **SMALL),
    "auto": MGBDTRegressor(**SMALL | {"n_jobs": 2}),
    "autoencoder": MGBDTAutoencoder(**SMALL | {"hidden": (2,)}),
}


def count_epochs(model, y=y):
    seen = []
    model.fit(X, y, callbacks=[seen.append])
    return len(seen)


def interrupt(model, after, y=y):
    counter = itertools.count()

    def press(epoch):
        if next(counter) >= after:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, callbacks=[press])


@pytest.mark.parametrize("name", MODELS)
def test_a_resumed_fit_is_the_uninterrupted_one(name, tmp_path, learned):
    whole = clone(MODELS[name])
    total = count_epochs(whole)
    for done in (1, total // 2, total - 1):
        model = clone(whole).set_params(checkpoint=tmp_path / f"{done}", checkpoint_seconds=0)
        interrupt(model, done)
        assert count_epochs(model.set_params(checkpoint_seconds=60)) == total - done
        assert learned(model) == learned(whole)


def test_a_fit_without_a_seed_resumes_too(tmp_path, learned):
    labels, path = classes(120)[1], tmp_path / "checkpoint"
    model = MGBDTClassifier(**SMALL | {"random_state": None}, checkpoint=path, checkpoint_seconds=0)
    interrupt(model, 0, labels)
    start = path.read_bytes()
    whole = clone(model).set_params(checkpoint_seconds=60).fit(X, labels)
    path.write_bytes(start)
    for _ in range(2):
        interrupt(model, 5, labels)
    assert learned(model.set_params(checkpoint_seconds=60).fit(X, labels)) == learned(whole)


def test_it_is_written_at_the_interval_and_at_the_end(tmp_path):
    model = clone(MODELS["paper"]).set_params(checkpoint=tmp_path / "checkpoint")
    interrupt(model, 3)
    assert [count_epochs(model), count_epochs(model)] == [4, 0]


@pytest.mark.parametrize(
    ("params", "fit", "cause"),
    [
        ({"epochs": 5}, {}, "settings"),
        ({"learning_rate": 0.3}, {}, "settings"),
        ({"random_state": 1}, {}, "random_state"),
        ({"cv": 3}, {}, "folds"),
        ({}, {"X": X[::-1]}, "rows"),
        ({}, {"y": np.append(y[:-1], 0)}, "rows"),
        ({}, {"sample_weight": np.arange(120)}, "rows"),
        ({}, {"eval_set": (X, y)}, "rows"),
    ],
)
def test_another_fits_checkpoint_is_refused_and_kept(params, fit, cause, tmp_path):
    path = tmp_path / "checkpoint"
    model = MGBDTRegressor("residual", **SMALL, checkpoint=path, checkpoint_seconds=0)
    interrupt(model, 2)
    before = path.read_bytes()
    with pytest.raises(SpecError, match=cause):
        model.set_params(**params).fit(**{"X": X, "y": y, **fit})
    assert path.read_bytes() == before


def test_no_other_file_is_overwritten(tmp_path):
    model = clone(MODELS["paper"]).fit(X, y)
    model.save(tmp_path / "model")
    (tmp_path / "table.csv").write_text("a,b\n1,2\n")
    for path in tmp_path.iterdir():
        before = path.read_bytes()
        with pytest.raises(ModelFileError, match=r"not a checkpoint|not an mgbdt model"):
            model.set_params(checkpoint=path).fit(X, y)
        assert path.read_bytes() == before


def test_two_fits_cannot_share_a_path(tmp_path):
    path = tmp_path / "checkpoint"
    model = clone(MODELS["paper"]).set_params(checkpoint=path)
    with pytest.raises(SpecError, match="Something else wrote"):
        model.fit(X, y, callbacks=[lambda _: path.write_text("another") and None])
    assert path.read_text() == "another"


def test_a_bad_path_fails_before_any_training(tmp_path):
    model = clone(MODELS["paper"]).set_params(checkpoint=tmp_path / "missing" / "checkpoint")
    with pytest.raises(FileNotFoundError, match="missing"):
        model.fit(X, y, callbacks=[lambda _: pytest.fail("trained")])


def test_a_checkpoint_is_no_model_and_a_model_names_no_checkpoint(tmp_path):
    model = clone(MODELS["paper"]).set_params(checkpoint=str(tmp_path / "checkpoint")).fit(X, y)
    with pytest.raises(ModelFileError, match="is a checkpoint"):
        mgbdt.load(tmp_path / "checkpoint")
    model.save(tmp_path / "model")
    assert mgbdt.load(tmp_path / "model").checkpoint is None
    assert str(tmp_path).encode() not in (tmp_path / "model").read_bytes()
