"""The preset "additive" against InterpretML's default EBM, and against a GLM on claim counts.

    python -m benchmarks.additive DATA_FOLDER [--seed 0] [--cached-only]

The tables are the suite's with two classes or a numeric target, under its protocol. Times are CPU
seconds on one thread, to fit and then predict the test rows. The EBM (`pip install interpret-core`)
takes minutes on each, so its results are cached, and --cached-only skips the tables that have none.

be_mtpl_counts is 20,000 policies, of which 30% are held out, scored by Poisson deviance. The GLM
has cubic splines with six knots, indicators, and a ridge penalty chosen by five-fold validation.
"""

import argparse
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.preprocessing import OneHotEncoder, SplineTransformer
from threadpoolctl import threadpool_limits

import mgbdt
from benchmarks import datasets
from benchmarks.cache import FOLDER, cached
from benchmarks.suite import protocol


def ebm(is_class):
    from interpret import glassbox

    kind = "Classifier" if is_class else "Regressor"
    return getattr(glassbox, f"ExplainableBoosting{kind}")(n_jobs=1)


def ours(is_class, preset="additive", **settings):
    kind = mgbdt.MGBDTClassifier if is_class else mgbdt.MGBDTRegressor
    return kind(preset, n_jobs=1, random_state=0, **settings)


def measure(make, split):
    model, start = make(split.is_class), time.process_time()
    model.fit(split.X_train, split.y_train)
    predictions = (model.predict_proba if split.is_class else model.predict)(split.X_test)
    found = {"seconds": time.process_time() - start, "loss": split.loss(predictions)}
    if hasattr(model, "terms_"):
        found["pairs"] = sum(isinstance(name, tuple) for name in model.terms_)
    return found


def suite(folder, seed, cached_only):
    rows = {}
    for name in protocol.names(folder, "suite"):
        key = f"additive/ebm {name} {seed}"
        is_skipped = cached_only and not (FOLDER / f"{key}.json").exists()
        if is_skipped or datasets.index(folder)[name]["task"] == "multiclass":
            continue
        split = protocol.split(folder, name, seed)
        peer, own = cached(key, partial(measure, ebm, split)), measure(ours, split)
        rows[name] = own | {f"{x} / EBM's": own[x] / peer[x] for x in ("loss", "seconds")}
    table = pd.DataFrame(rows).T
    table.loc["geometric mean"] = table.filter(like="/").apply(gmean)
    print(table.round(4).to_string())


def glm(X, y, X_test):
    splines = SplineTransformer(n_knots=6, knots="quantile")
    encoder = make_column_transformer(
        (splines, make_column_selector("^(?!exposure$)", dtype_include="number")),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    penalties = {"alpha": np.geomspace(1e-5, 1e-1, 9)}
    search = GridSearchCV(PoissonRegressor(solver="newton-cholesky"), penalties)
    search.fit(encoder.fit_transform(X), y / X["exposure"], sample_weight=X["exposure"])
    return search.predict(encoder.transform(X_test)) * X_test["exposure"]


def claims(folder, seed, name="be_mtpl_counts"):
    X, y = datasets.load(folder, name)
    X = X.assign(exposure=datasets.read(folder, name)["exposure"])
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
    for preset in ("GLM", "auto", "additive"):
        start, model = time.process_time(), ours(False, preset, loss="poisson", exposure="exposure")
        counts = glm(X, y, X_test) if preset == "GLM" else model.fit(X, y).predict(X_test)
        deviance, seconds = mean_poisson_deviance(y_test, counts), time.process_time() - start
        print(f"{name}, {preset}: deviance {deviance:.5f} in {seconds:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cached-only", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    ours(False).fit(np.eye(50), np.arange(50.0))  # Loading the kernels is not part of any time.
    with threadpool_limits(1):
        suite(arguments.folder, arguments.seed, arguments.cached_only)
        claims(arguments.folder, arguments.seed)
