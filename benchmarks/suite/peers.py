"""The other libraries at their defaults. Each function fits a split and predicts its test rows."""

import numpy as np
from scipy.special import expit, softmax
from sklearn.model_selection import KFold, StratifiedKFold

CALENDAR = ("year", "month", "day", "dayofweek", "dayofyear", "hour")


def predict(model, split, X):
    return model.predict_proba(X) if split.is_class else model.predict(X)


def as_text(X):
    """CatBoost wants categories as text, without gaps, and dates as calendar columns."""
    names = list(X.select_dtypes("category"))
    X = X.assign(**{name: X[name].astype(object).fillna("?") for name in names})
    X = X.assign(**{name: X[name].fillna("") for name in X.select_dtypes("str")})
    for name in X.select_dtypes("datetime"):
        calendar = {f"{name} {part}": getattr(X[name].dt, part) for part in CALENDAR}
        X = X.assign(**calendar, **{name: X[name].astype("M8[s]").astype("int64")})
    return X, names


def _catboost_model(split, threads):
    import catboost

    options = {"thread_count": threads, "verbose": False, "allow_writing_files": False}
    if split.y_train.ndim == 2:
        options["loss_function"] = "MultiRMSE"
    if split.text:
        options["text_features"] = list(split.text)
    kind = catboost.CatBoostClassifier if split.is_class else catboost.CatBoostRegressor
    return kind(**options)


def catboost(split, threads):
    X, names = as_text(split.X_train)
    model = _catboost_model(split, threads).fit(X, split.y_train, cat_features=names)
    return predict(model, split, as_text(split.X_test)[0])


def bagged_catboost(split, threads):
    """Five members, each stopped early on its own fold, with raw scores averaged."""
    (X, names), y, X_test = as_text(split.X_train), split.y_train, as_text(split.X_test)[0]
    folds = (StratifiedKFold if split.is_class else KFold)(5, shuffle=True, random_state=0)
    scores = []
    for train, valid in folds.split(X, y):
        model = _catboost_model(split, threads).fit(
            X.iloc[train],
            y.iloc[train],
            cat_features=names,
            eval_set=(X.iloc[valid], y.iloc[valid]),
            early_stopping_rounds=100,
        )
        scores.append(model.predict(X_test, prediction_type="RawFormulaVal"))
    mean = np.mean(scores, axis=0)
    if not split.is_class:
        return mean
    return softmax(mean, axis=1) if mean.ndim == 2 else np.c_[expit(-mean), expit(mean)]


def xgboost(split, threads):
    from xgboost import XGBClassifier, XGBRegressor

    kind = XGBClassifier if split.is_class else XGBRegressor
    model = kind(n_jobs=threads, enable_categorical=True)
    return predict(
        model.fit(_numbered(split.X_train), split.y_train), split, _numbered(split.X_test)
    )


def lightgbm(split, threads):
    from lightgbm import LGBMClassifier, LGBMRegressor

    model = (LGBMClassifier if split.is_class else LGBMRegressor)(n_jobs=threads, verbose=-1)
    return predict(
        model.fit(_numbered(split.X_train), split.y_train), split, _numbered(split.X_test)
    )


def chimeraboost(split, threads):
    from chimeraboost import ChimeraBoostClassifier, ChimeraBoostRegressor

    X, names = as_text(split.X_train)
    kind = ChimeraBoostClassifier if split.is_class else ChimeraBoostRegressor
    model = kind(thread_count=threads, random_state=0)
    model.fit(X, split.y_train, cat_features=[X.columns.get_loc(name) for name in names] or None)
    return predict(model, split, as_text(split.X_test)[0])


def _numbered(X):
    """These libraries reject some column names."""
    return X.set_axis([f"x{number}" for number in range(X.shape[1])], axis=1)


PEERS = {
    peer.__name__: peer for peer in (catboost, bagged_catboost, xgboost, lightgbm, chimeraboost)
}
