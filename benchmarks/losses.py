"""Deviance on insurance tables, and multi-label log loss, against default LightGBM and CatBoost.

python -m benchmarks.losses DATA_FOLDER [SPLIT_SEED]

30% of the rows are held out, and every model has its defaults and the table's loss. be_mtpl_counts
is 20,000 policies with exposure, car_claim_amounts 4,624 claims, and water_quality 1,060 samples
with 14 taxa as present or absent. CatBoost has no Gamma loss, so it uses Tweedie with a power of
1.99. Its multi-label loss is MultiLogloss.
"""

import sys
from functools import partial

import numpy as np
from catboost import CatBoostClassifier, CatBoostRegressor, Pool
from lightgbm import LGBMRegressor
from sklearn.metrics import log_loss, mean_tweedie_deviance
from sklearn.model_selection import train_test_split

import mgbdt
from benchmarks import datasets
from benchmarks.cache import cached

QUIET = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
INSURANCE = {
    # CatBoost has no Gamma loss, and its Tweedie power must be under 2.
    "be_mtpl_counts": (1, "poisson", "Poisson"),
    "car_claim_amounts": (2, "gamma", "Tweedie:variance_power=1.99"),
}


def insurance(folder, name, seed):
    """Counts have their exposure as an offset. Peers start from the mean rate, as we do."""
    (X, y), (power, loss, catboost_loss) = datasets.load(folder, name), INSURANCE[name]
    offset = np.log(datasets.read(folder, name)["exposure"].to_numpy()) * (power == 1)
    X, X_test, y, y_test, offset, offset_test = train_test_split(
        X, y, offset, test_size=0.3, random_state=seed
    )
    start = np.log(y.sum() / np.exp(offset).sum())

    def ours():
        model = mgbdt.MGBDTRegressor(loss=loss, n_jobs=1, random_state=0)
        return model.fit(X, y, offset=offset).predict(X_test, offset=offset_test)

    def lightgbm():
        model = LGBMRegressor(objective=loss, n_jobs=1, verbose=-1)
        model.fit(X, y, init_score=start + offset)
        return np.exp(model.predict(X_test, raw_score=True) + start + offset_test)

    def catboost():
        rows = Pool(X, y, list(X.select_dtypes("category")), baseline=start + offset)
        model = CatBoostRegressor(loss_function=catboost_loss, **QUIET).fit(rows)
        return np.exp(model.predict(X_test, "RawFormulaVal") + start + offset_test)

    def constant():
        return np.exp(start + offset_test)

    return partial(mean_tweedie_deviance, y_test, power=power), [lightgbm, catboost, constant], ours


def multilabel(folder, name, seed):
    """Each taxon is present or absent."""
    X, Y = datasets.load(folder, name)
    X, X_test, Y, Y_test = train_test_split(X, 1 * (Y > 0), test_size=0.3, random_state=seed)

    def ours():
        return mgbdt.MGBDTClassifier(n_jobs=1, random_state=0).fit(X, Y).predict_proba(X_test)

    def catboost():
        model = CatBoostClassifier(loss_function="MultiLogloss", **QUIET)
        return model.fit(X, Y).predict_proba(X_test)

    def constant():
        return np.tile(Y.mean(), (len(X_test), 1))

    def score(chances):
        return log_loss(Y_test.to_numpy().ravel(), chances.ravel().astype(np.float64))

    return score, [catboost, constant], ours


def compare(folder, name, seed):
    score, peers, ours = (insurance if name in INSURANCE else multilabel)(folder, name, seed)
    found = {"mgbdt": score(ours())}
    for peer in peers:
        key = f"losses/{name}-{peer.__name__}-{seed}"
        found[peer.__name__] = cached(key, lambda peer=peer: score(peer()))
    print(name, *(f"{who} {value:.4f}" for who, value in found.items()), sep="  ", flush=True)


if __name__ == "__main__":
    for name in (*INSURANCE, "water_quality"):
        compare(sys.argv[1], name, int(sys.argv[2]) if sys.argv[2:] else 0)
