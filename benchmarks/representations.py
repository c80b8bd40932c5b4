"""What `transform` and the autoencoder's code are good for, on the suite's held-out rows.

python -m benchmarks.representations DATA_FOLDER [--seed 0]

A figure is the geometric mean of held-out RMSE (of the probabilities, for classes) over that on
standardised raw features. The peer is default XGBoost's leaves, as indicators.
"""

import argparse
import warnings

import numpy as np
import pandas as pd
from scipy.stats import gmean
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import mgbdt
from benchmarks.cache import cached
from benchmarks.suite import ours, protocol

NEIGHBOURS = 15


def standardiser():
    return make_column_transformer(
        (
            OneHotEncoder(handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_include="category"),
        ),
        remainder=make_pipeline(SimpleImputer(), StandardScaler()),
    )


def embed(model, split):
    return model.fit_transform(split.X_train, split.y_train), model.transform(split.X_test)


def leaves(split):
    """Default XGBoost's leaves as indicators, scaled so that a row has length 1."""
    from xgboost import XGBClassifier, XGBRegressor

    train, test = embed(standardiser(), split)
    model = (XGBClassifier if split.is_class else XGBRegressor)().fit(train, split.y_train)
    encoder = OneHotEncoder(handle_unknown="ignore").fit(model.apply(train))
    length = np.sqrt(encoder.n_features_in_)
    return [encoder.transform(model.apply(rows)) / length for rows in (train, test)]


def embeddings_of(split):
    codes = embed(mgbdt.MGBDTAutoencoder(random_state=0), split)
    return {
        "raw": embed(standardiser(), split),
        "PCA": embed(make_pipeline(standardiser(), PCA(codes[0].shape[1])), split),
        "autoencoder": codes,
        "leaves": leaves(split),
        "transform": embed(ours.estimator(split, -1), split),
    }


def probe(split, train, test):
    """Root mean squared errors: of the probabilities for classes, and else of the predictions."""
    if split.is_class:
        models = KNeighborsClassifier(NEIGHBOURS), LogisticRegression(max_iter=300)
        found = [model.fit(train, split.y_train).predict_proba(test) for model in models]
        truth = np.eye(found[0].shape[1])[split.y_test]
    else:
        models = KNeighborsRegressor(NEIGHBOURS), Ridge()
        found = [model.fit(train, split.y_train).predict(test) for model in models]
        truth = split.y_test.to_numpy()
    errors = [float(np.sqrt(np.mean((each - truth) ** 2))) for each in found]
    return dict(zip(("neighbours", "linear"), errors, strict=True))


def embeddings(splits, seed):
    def measure(split):
        return {kind: probe(split, *pair) for kind, pair in embeddings_of(split).items()}

    results = {
        name: cached(f"embeddings/{name} {seed}", lambda split=split: measure(split))
        for name, split in splits.items()
    }
    for method in ("neighbours", "linear"):
        errors = pd.DataFrame(results).map(lambda result, method=method: result[method]).T
        ratios = errors.div(errors["raw"], axis=0)
        wins = (errors["transform"] < errors[["raw", "leaves"]].min(axis=1)).sum()
        print(f"{method}: error over that on raw features\n{ratios.round(3)}")
        print(ratios.apply(gmean).round(3).to_dict())
        print(f"transform beats both raw features and leaves on {wins} of {len(errors)}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    names = protocol.names(arguments.folder, "suite")
    splits = {name: protocol.split(arguments.folder, name, arguments.seed) for name in names}
    embeddings(splits, arguments.seed)
