"""NDCG@10 and time on MQ2008's five folds, beside CatBoost's and LightGBM's default rankers.

python -m benchmarks.ranking DATA_FOLDER [MODEL ...] [--threads 2] [--seed 0]

Each fold is the test once, and the other four train. NDCG has gains of 2^y - 1. It is the mean
of scikit-learn's over the queries that have a relevant row. Times are of fit and predict.
"""

import argparse
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.metrics import ndcg_score

import mgbdt


def scores_of(name, train, y, test, threads, seed):
    if name == "catboost":
        from catboost import CatBoostRanker

        model = CatBoostRanker(
            thread_count=threads, random_seed=seed, verbose=0, allow_writing_files=False
        )
        model.fit(train.drop(columns="query"), y, group_id=train["query"])
    elif name == "lightgbm":
        from lightgbm import LGBMRanker

        model = LGBMRanker(n_jobs=threads, random_state=seed, verbose=-1)
        model.fit(train.drop(columns="query"), y, group=train.groupby("query", sort=False).size())
    else:
        model = mgbdt.MGBDTRanker(name, query="query", n_jobs=threads, random_state=seed)
        return model.fit(train, y).predict(test)
    return model.predict(test.drop(columns="query"))


def mean_ndcg(queries, grades, scores):
    rows = pd.DataFrame({"query": queries, "gain": 2.0**grades - 1, "score": scores})
    found = [
        ndcg_score([own.gain], [own.score], k=10)
        for _, own in rows.groupby("query")
        if own.gain.any()
    ]
    return np.mean(found)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("models", nargs="*", default=["auto", "fast", "lightgbm", "catboost"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    X = pd.read_csv(options.folder / "ranking" / "mq2008.csv.gz")
    y, folds = X.pop("target"), X.pop("fold")
    for name in options.models:
        scores_of(name, X[:500], y[:500], X[:5], options.threads, 0)  # Loads what it needs.
        found, seconds = [], 0.0
        for fold in folds.unique():
            test, began = folds == fold, perf_counter()
            scores = scores_of(name, X[~test], y[~test], X[test], options.threads, options.seed)
            seconds += perf_counter() - began
            found.append(mean_ndcg(X["query"][test], y[test], scores))
        print(f"{name:10} NDCG@10 {np.mean(found):.4f}  {seconds / len(found):.2f} s a fold")


if __name__ == "__main__":
    main()
