"""Each command gives what the library gives."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import log_loss, roc_auc_score

import mgbdt
from mgbdt.censored import from_survival
from mgbdt.estimators.config import read_config
from tests.data import numbers

pd = pytest.importorskip("pandas")

VALUES, Y = numbers(80, columns=2)
X = pd.DataFrame(VALUES, columns=["a", "b"])
WORDS = np.where(Y > 0, "yes", "no")


def library(estimator):
    return mgbdt.from_config({**read_config(Path("quick.toml")), "estimator": estimator})


def test_a_classifier(shell):
    shell.write("t.csv", **X, y=WORDS)
    assert "classifier, 2 classes, 80 rows, 2 features" in shell.fit("t.csv --target y").err
    model, found = library("classifier").fit(X, WORDS), shell.ok("predict m.mgbdt t.csv --proba")
    chances = model.predict_proba(X)
    assert found.column("prediction") == model.predict(X).tolist()
    assert_allclose(found.numbers("probability_no", "probability_yes"), chances, rtol=1e-6)
    assert json.loads(shell.ok("evaluate m.mgbdt t.csv --target y").out) == pytest.approx(
        {
            "rows": 80,
            "accuracy": model.score(X, WORDS),
            "log_loss": log_loss(WORDS, chances),
            "roc_auc": roc_auc_score(WORDS, chances[:, 1]),
        },
        rel=1e-5,
    )
    hidden = shell.ok("transform m.mgbdt t.csv").numbers("component_0", "component_3")
    assert_allclose(hidden, model.transform(X)[:, [0, 3]], rtol=1e-6)
    top = shell.ok("transform m.mgbdt t.csv --layer 1").numbers("component_1")
    assert_allclose(top, model.layer_outputs(X, layer=1)[:, 1], rtol=1e-6)


def test_a_regressor_with_weights_groups_and_columns_left_out(shell):
    weights, groups = 1 + np.arange(80) % 3, np.arange(80) // 10
    shell.write(
        "t.csv",
        leak=Y,
        **X,
        y=Y,
        w=weights,
        g=[f"é{n}" for n in groups],
        key=[f"{n:03}" for n in range(80)],
    )
    with Path("quick.toml").open("a") as file:
        file.write("early_stopping = 2\n")
    shell.fit("t.csv --target y --weight w --group g --drop leak --id key")
    model = library("regressor").fit(X, Y, sample_weight=weights, groups=groups)
    found = shell.ok("predict m.mgbdt t.csv --id key,g")
    assert found.out.startswith('"key","g","prediction"\n"000","é0",')
    assert found.numbers("prediction").tolist() == model.predict(X).tolist()
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target y --weight w").out)
    assert scores["r2"] == pytest.approx(model.score(X, Y, weights))


def test_many_targets(shell):
    both = np.column_stack([Y, -100 * Y])
    shell.write("t.csv", **X, y=both[:, 0], z=both[:, 1])
    shell.fit("t.csv --target y --target z")
    expected = library("regressor").fit(X, both).predict(X)
    found = shell.ok("predict m.mgbdt t.csv").numbers("prediction_0", "prediction_1")
    assert_allclose(found, expected)
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target y,z").out)
    assert scores["mae"] == pytest.approx(
        dict(zip("yz", abs(expected - both).mean(0), strict=True))
    )
    shell.fails("evaluate m.mgbdt t.csv --target y", "2 targets")


def test_an_autoencoder(shell):
    shell.write("t.csv", **X)
    shell.fit("t.csv --estimator autoencoder")
    model = library("autoencoder").fit(X)
    assert_allclose(shell.ok("predict m.mgbdt t.csv").numbers("score"), model.score_samples(X))
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv").out)
    assert scores["reconstruction_error"] == pytest.approx(-model.score(X))


@pytest.mark.parametrize(
    "target", ["--target time --event seen", "--target time,upper --estimator censored"]
)
def test_a_censored_model(shell, target):
    time, seen = np.exp(Y), np.arange(80) % 3 > 0
    shell.write("t.csv", **X, time=time, seen=seen, upper=np.where(seen, time, None))
    Path("quick.toml").write_text("cv = 2\nn_jobs = 1")
    shell.fit(f"t.csv {target} --drop seen,upper --seed 0")
    y = from_survival(time, seen)
    model = mgbdt.CensoredRegressor(cv=2, n_jobs=1, random_state=0).fit(X, y)
    found = shell.ok("predict m.mgbdt t.csv --quantiles 0.1").numbers("prediction", "quantile_0.1")
    assert_allclose(found, model.predict_quantiles(X, [0.5, 0.1]))
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target time --event seen").out)
    assert scores["concordance"] == pytest.approx(model.score(X, y))
    shell.fails("evaluate m.mgbdt t.csv --target time", "--event")
    shell.fails("transform m.mgbdt t.csv", "CensoredRegressor")


@pytest.mark.parametrize(
    ("kind", "y", "metric"),
    [
        ("classifier", WORDS, "accuracy"),
        ("classifier", 1 * (Y > 0), "accuracy"),
        ("regressor", Y, "r2"),
    ],
)
def test_a_semi_supervised_model_takes_empty_targets_as_unlabelled(shell, kind, y, metric):
    partial = np.where(np.arange(80) < 30, y.astype(object), None)
    shell.write("t.csv", **X, y=partial)
    Path("quick.toml").write_text(f'estimator = "semi_supervised_{kind}"\ncv = 2\nrandom_state = 0')
    shell.fit("t.csv --target y")
    model = mgbdt.from_config("quick.toml").fit(X, partial)
    found = np.array(shell.ok("predict m.mgbdt t.csv").column("prediction")).astype(y.dtype)
    assert found.tolist() == model.predict(X).tolist()
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target y").out)
    assert (scores["rows"], scores[metric]) == (30, pytest.approx(model.score(X, partial)))


def test_a_regularized_forest_from_python(shell):
    frame = X.assign(code=pd.Categorical(np.where(Y > 0, 7, 3)))
    ensemble = HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=5).fit(frame, Y)
    model = mgbdt.regularize(ensemble, frame, Y)
    model.save("m.mgbdt")
    shell.write("t.csv", y=Y, **frame)
    assert_allclose(shell.ok("predict m.mgbdt t.csv").numbers("prediction"), model.predict(frame))
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target y").out)
    assert scores["r2"] == pytest.approx(model.score(frame, Y))


def test_a_model_fitted_on_an_array_takes_columns_in_order(shell):
    model = library("classifier").fit(VALUES, Y > 0)
    model.save("m.mgbdt")
    shell.write("t.csv", y=Y > 0, **X)
    shell.fails("predict m.mgbdt t.csv", "2 columns without names", "--drop")
    scores = json.loads(shell.ok("evaluate m.mgbdt t.csv --target y").out)
    assert scores["accuracy"] == model.score(VALUES, Y > 0)


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        (["a", "b", "3"], "classifier"),
        (["0.5", "1.5"], "classifier"),
        (range(10), "classifier"),
        ([f"{n:03}" for n in range(30)], "classifier"),
        (range(21), "regressor"),
        (["0.5", "1", "1.5"], "regressor"),
    ],
)
def test_the_target_suggests_the_estimator(shell, values, kind):
    shell.write("t.csv", **X, y=np.resize(values, 80))
    assert f"m.mgbdt: {kind}," in shell.fit("t.csv --target y").err


def test_a_label_that_training_lacked_counts_as_wrong(shell):
    shell.write("t.csv", **X, y=WORDS)
    shell.fit("t.csv --target y")
    predicted = shell.ok("predict m.mgbdt t.csv").column("prediction")
    shell.write("new.csv", **X, y=["maybe"] * 20 + predicted[20:])
    result = shell.ok("evaluate m.mgbdt new.csv --target y")
    assert json.loads(result.out)["accuracy"] == 0.75
    assert "no label 'maybe'" in result.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("", ["--target"]),
        ("--target Y", ["no column 'Y'", "Did you mean 'y'"]),
        ("--target y --drop c", ["no column 'c'"]),
        ("--target y --drop a,b,gappy", ["no column left"]),
        ("--target gappy", ["'gappy' is empty in row 3"]),
        ("--target y --estimator regressor", ["'y' holds", "a number"]),
        ("--target y --estimator autoencoder", ["--drop"]),
        ("--target y,a --estimator semi_supervised_classifier", ["one --target"]),
        ("--target a --event b --estimator regressor", ["--event"]),
        ("--target y --config none.toml", ["none.toml: No such file"]),
        ("--target y --seed x", ["--seed", "mgbdt fit --help"]),
        ("--target y -o t.csv", ["also an input"]),
        ("--target y -o other.csv", ["fit writes a model"]),
        ("--target y -o missing/m.mgbdt", ["missing or read-only"]),
    ],
)
def test_a_wrong_fit_is_one_line_and_writes_nothing(shell, options, words):
    shell.write("t.csv", **X, y=WORDS, gappy=np.where(np.arange(80) == 2, None, Y))
    shell.fails(f"fit t.csv -o m.mgbdt {options}", *words)


def test_a_wrong_prediction_leaves_the_earlier_output(shell):
    shell.write("t.csv", **X, y=Y, prediction=Y)
    shell.fit("t.csv --target y --drop prediction")
    Path("p.csv").write_text("earlier")
    shell.write("short.csv", b=X["b"])
    shell.fails("predict m.mgbdt short.csv -o p.csv", "no column 'a'")
    shell.fails("predict t.csv m.mgbdt -o p.csv", "not an mgbdt model")
    shell.fails("predict m.mgbdt t.csv -o p.csv --probabilities", "MGBDTRegressor")
    shell.fails("predict m.mgbdt t.csv -o p.csv --id prediction", "two columns named")
    shell.fails("predict m.mgbdt t.csv -o p.xlsx", ".csv, .tsv or .parquet")
    shell.fails("predict m.mgbdt t.csv -o ./t.csv", "also an input")


def test_ctrl_c_while_writing_leaves_the_earlier_output(shell, monkeypatch):
    def interrupt(table, file, *_):
        file.write(b"half")
        raise KeyboardInterrupt

    shell.write("t.csv", **X, y=Y)
    shell.fit("t.csv --target y")
    Path("p.csv").write_text("earlier")
    monkeypatch.setattr("pyarrow.csv.write_csv", interrupt)
    assert shell.run("predict m.mgbdt t.csv -o p.csv") == (130, "", "mgbdt: error: Interrupted.\n")
    assert (Path("p.csv").read_text(), list(Path().glob(".*"))) == ("earlier", [])


def test_a_missing_library_gives_the_install_command(shell, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    shell.fails("fit t.csv --target y -o m.mgbdt", "pip install pandas pyarrow")
    assert "native" in shell.ok("plugins").out


def test_the_process_exits_with_the_status():
    done = subprocess.run([sys.executable, "-m", "mgbdt.cli"], capture_output=True, text=True)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
