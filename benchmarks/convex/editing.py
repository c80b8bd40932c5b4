"""Edit other libraries' models. Usage: DATA monotone|balance|parity|adapt|solvers [SEED].

Models have their library's defaults, except for CatBoost's 200 trees.

- monotone: RMSE, or log loss for credit_scoring, on one split of at most 5,000 rows.
- balance: squared error, Poisson deviance or log loss, from the training rows of at most 10,000.
- parity: Adult's published split. The gap is in the selection rate, except for "mean". It needs
  fairlearn.
- adapt: the geometric mean of five draws. Further boosting gets the better of two leaf sizes on
  the test rows.
- solvers: each of the four corrections, on a regressor and a classifier of 210 rows.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import catboost
import lightgbm
import numpy as np
import pandas as pd
import xgboost
from scipy.stats import gmean
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import train_test_split

from benchmarks.datasets import adult, load
from mgbdt import regularize

LIBRARIES = {
    "XGBoost": (xgboost, "XGB", {"n_jobs": 1}),
    "LightGBM": (lightgbm, "LGBM", {"n_jobs": 1, "verbose": -1}),
    "CatBoost": (
        catboost,
        "CatBoost",
        {"iterations": 200, "thread_count": 1, "verbose": 0, "allow_writing_files": False},
    ),
}
SIGNS = {
    "california_housing": {"median_income": 1},
    "concrete": {"cement": 1, "age": 1, "water": -1},
    "power_plant": {"AT": -1, "V": -1},
    "diamonds": {"carat": 1},
    "credit_scoring": {"Income": 1, "Seniority": 1, "Amount": -1},
}
GROUPS = {
    "california_housing": "ocean_proximity",
    "diamonds": "cut",
    "be_mtpl_counts": "coverage",
    "credit_scoring": "Job",
    "adult": "race",
}
SHIFTS = {
    "bike_sharing": ("yr", lambda column: column == 1),
    "wine_quality": ("color", lambda column: column == "red"),
    "california_housing": ("latitude", lambda column: column > 36),
    "abalone": ("sex", lambda column: column == "I"),
    "diamonds": ("color", lambda column: column.isin(["H", "I", "J"])),
}


def numbers(X):
    return X.apply(lambda column: column.cat.codes if column.dtype == "category" else column)


def split(folder, name, seed, n_rows):
    X, y = load(folder, name)
    rows = np.random.default_rng(seed).permutation(len(X))[:n_rows]
    y = y if pd.api.types.is_numeric_dtype(y) else y.astype("category").cat.codes
    return train_test_split(numbers(X).iloc[rows], y.iloc[rows], test_size=0.3, random_state=seed)


def fitted(library, X, y, **more):
    module, prefix, settings = LIBRARIES[library]
    kind = getattr(module, prefix + ("Classifier" if y.nunique() == 2 else "Regressor"))
    return kind(**settings, **more).fit(X, y)


def means(model, X):
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)


def loss(model, X, y):
    return (log_loss if y.nunique() == 2 else root_mean_squared_error)(y, means(model, X))


def served(fixed, library):
    """A function for the means of `to_library()`, after the library's own save and load."""
    model = fixed.to_library()
    with TemporaryDirectory() as folder:
        path = str(Path(folder, "model.ubj"))
        if library == "LightGBM":
            model.booster_.save_model(path)
            return lightgbm.Booster(model_file=path).predict
        model.save_model(path)
        (loaded := type(model)()).load_model(path)
    return lambda X: means(loaded, X)


def violations(predict, X, signs, seed):
    """Falls along 200 lines of 50 points for each column, through rows of shuffled columns."""
    random, count = np.random.default_rng(seed), 0
    starts = X.apply(lambda column: random.choice(column, 200)).astype(float)
    for name, sign in signs.items():
        lines = starts.loc[starts.index.repeat(50)]
        lines[name] = np.sort(random.choice(X[name].dropna(), (200, 50))).ravel()
        count += (sign * np.diff(predict(lines).reshape(200, 50)) < 0).sum()
    return count


def monotone(folder, seed):
    for name, signs in SIGNS.items():
        X, X_test, y, y_test = split(folder, name, seed, 5000)
        for library in LIBRARIES:
            each = [signs.get(column, 0) for column in X]
            each = tuple(each) if library == "XGBoost" else each
            model, again = fitted(library, X, y), fitted(library, X, y, monotone_constraints=each)
            start = process_time()
            fixed = regularize(model, X, y, {"kind": "monotone", "columns": signs}, n_jobs=1)
            seconds, back = process_time() - start, served(fixed, library)
            ours = means(fixed, X_test)
            yield (name, library), {
                "over retraining": loss(fixed, X_test, y_test) / loss(again, X_test, y_test),
                "violations before": violations(lambda Z, m=model: means(m, Z), X, signs, seed),
                "after": violations(lambda Z, m=fixed: means(m, Z), X, signs, seed),
                "served": violations(back, X, signs, seed),
                "served error, ppm": 1e6 * abs(back(X_test) - ours).max() / abs(ours).max(),
                "seconds": seconds,
            }  # fmt: skip


def balance(folder, seed):
    for name, column in GROUPS.items():
        X, X_test, y, y_test = split(folder, name, seed, 10_000)
        cases = {"": {"objective": "poisson"} if name == "be_mtpl_counts" else {}}
        cases |= {"class weights": {"class_weight": "balanced"}} if y.nunique() == 2 else {}
        # Groups too small to have both classes join the commonest.
        sizes = X[column].map(X[column].value_counts())
        groups = X[column].where(sizes >= 20, X[column].mode()[0])
        for case, settings in cases.items():
            model = fitted("LightGBM", X, y, **settings)
            fixed = regularize(model, X, y, "balance", groups=groups, n_jobs=1)
            before, after = (
                abs(
                    pd.Series(means(each, X), X.index).groupby(groups).sum()
                    / y.groupby(groups).sum()
                    - 1
                )
                for each in (model, fixed)
            )
            report = fixed.report(X_test, y_test)
            yield (name, case), {
                "worst total before, %": 100 * before.max(),
                "after, %": 100 * after.max(),
                "test loss ratio": report.loss_after / report.loss_before,
            }  # fmt: skip


def parity(folder, seed):
    """Seed 0 is the published split. Any other splits its training rows."""
    from fairlearn.postprocessing import ThresholdOptimizer
    from fairlearn.reductions import DemographicParity, ExponentiatedGradient

    X, X_test, y, y_test = adult(folder)
    if seed:
        X, X_test, y, y_test = train_test_split(X, y, test_size=0.3, random_state=seed)
    X, X_test, y, y_test = numbers(X), numbers(X_test), 1 * (y == ">50K"), 1 * (y_test == ">50K")
    sex, sex_test = X["sex"], X_test["sex"]

    def figures(given, test, labels):
        gaps = [
            abs(p[s == 1].mean() - p[s == 0].mean()) for p, s in ((given, sex), (test, sex_test))
        ]
        return {"gap": gaps[0], "test gap": gaps[1], "accuracy": np.mean(labels == y_test)}

    for case, dropped in (("with sex", []), ("without", ["sex"])):
        Z, Z_test = X.drop(columns=dropped), X_test.drop(columns=dropped)
        model = fitted("LightGBM", Z, y)
        yield (case, "uncorrected"), figures(model.predict(Z), *[model.predict(Z_test)] * 2)
        for measure, read in (("mean", means), ("selection_rate", lambda m, W: m.predict(W))):
            spec = {"kind": "parity", "gap": 0.02, "measure": measure}
            fixed = regularize(model, Z, y, spec, groups=sex, n_jobs=1)
            yield (
                (case, measure),
                figures(read(fixed, Z), read(fixed, Z_test), fixed.predict(Z_test)),
            )
        if seed:
            continue
        if dropped:
            # Its bound is on each group's distance from the overall rate.
            bound = DemographicParity(difference_bound=0.02 * sex.value_counts(True).max())
            peer = ExponentiatedGradient(model, bound)
            peer.fit(Z, y, sensitive_features=sex)
            labels = [peer.predict(each, random_state=0) for each in (Z, Z_test)]
        else:
            peer = ThresholdOptimizer(estimator=model, prefit=True, tol=0.02)
            peer.fit(Z, y, sensitive_features=sex)
            pairs = ((Z, sex), (Z_test, sex_test))
            labels = [peer.predict(W, sensitive_features=s, random_state=0) for W, s in pairs]
        yield (case, type(peer).__name__), figures(*labels, labels[1])


def adapt(folder, seed):
    """RMSE over that of adding the mean residual. Boosting on gets its better leaf size."""
    for name, (column, is_new) in SHIFTS.items():
        X, y = load(folder, name)
        random = np.random.default_rng(seed)
        old, new = (random.permutation(np.flatnonzero(is_new(X[column]) == x)) for x in (0, 1))
        X, y = numbers(X).to_numpy(float), y.astype(float)
        model = fitted("LightGBM", X[old[:5000]], y[old[:5000]])
        test, y = new[:1000] if len(new) > 1600 else new[:700], y.to_numpy()
        for n_rows in (40, 300):
            draws = []
            for rows in (random.permutation(new[len(test) :])[:n_rows] for _ in range(5)):
                shifted = model.predict(X[test]) + np.mean(y[rows] - model.predict(X[rows]))
                others = [regularize(model, X[rows], y[rows], "adapt", n_jobs=1)]
                for size in (5, 20):
                    more = lightgbm.LGBMRegressor(
                        **LIBRARIES["LightGBM"][2], min_child_samples=size
                    )
                    others.append(more.fit(X[rows], y[rows], init_model=model.booster_))
                each = [shifted, *(other.predict(X[test]) for other in others)]
                errors = np.array([root_mean_squared_error(y[test], one) for one in each])
                draws.append(errors[1:] / errors[0])
            ours, *boosted = gmean(draws)
            yield (n_rows, name), {
                "adapt": ours, "worst draw": np.max(draws, axis=0)[0], "boosting on": min(boosted)
            }  # fmt: skip


def solvers(folder, seed):
    """The largest difference from the native solver's test predictions, in millionths of y's sd."""
    for name in ("concrete", "credit_scoring"):
        X, X_test, y, _ = split(folder, name, seed, 300)
        model, groups = (
            fitted("LightGBM", X, y, n_estimators=10),
            X.iloc[:, 0] > X.iloc[:, 0].median(),
        )
        specs = [{"kind": "monotone", "columns": SIGNS[name]}, "balance", "parity", "adapt"]
        for kind, spec in zip(("monotone", *specs[1:]), specs, strict=True):
            given = {"groups": groups} if kind in ("balance", "parity") else {}
            each = {
                solver: means(regularize(model, X, y, spec, solver, n_jobs=1, **given), X_test)
                for solver in ("native", "clarabel", "scs", "osqp", "ecos")
            }
            native = each.pop("native")
            yield (name, kind), {k: 1e6 * abs(p - native).max() / y.std() for k, p in each.items()}


def main(folder, part, seed="0"):
    run = {each.__name__: each for each in (monotone, balance, parity, adapt, solvers)}[part]
    table = pd.DataFrame(dict(run(folder, int(seed)))).T.sort_index()
    print(table.round(4).to_string())
    if part == "adapt":
        print(table.groupby(level=0).agg(gmean).round(3))


if __name__ == "__main__":
    main(*sys.argv[1:])
