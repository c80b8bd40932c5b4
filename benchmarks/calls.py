"""Time every call that users make, beside the peers that do the same job.

    python -m benchmarks.calls [CALL ...] [--rows 1000 300000] [--preset trees]

The table is made up: 16 numbers and 4 categories of 5 to 500 levels, in a pandas frame. Figures
are CPU seconds on one thread, after a small run that loads what each side needs. The boosters stop
early on a tenth of the rows. Below 10,000 rows they have their defaults. From there on LightGBM has
the settings of `benchmarks.large`, and XGBoost a depth of 7 and a rate of 0.1. Our SHAP values are
sampled if the model crosses columns, and theirs are exact. The peer for ONNX needs onnxmltools.
"""

import argparse
import os
import resource
import subprocess
import sys
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

import numpy as np
import pandas as pd
import xgboost
from sklearn.metrics import root_mean_squared_error
from threadpoolctl import threadpool_limits

import mgbdt
from benchmarks.calls_peers import stopped_early
from benchmarks.onnx_export import feed
from mgbdt.censored import concordance_index, from_survival

N_TEST, N_EXPLAINED = 10_000, 50


def make_table(n_rows, seed):
    fixed, random = np.random.default_rng(0), np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 8)) @ fixed.normal(size=(8, 16)) / 3
    x += 0.3 * random.normal(size=x.shape)
    y = np.sin(x @ fixed.normal(size=(16, 6)) / 4).sum(axis=1) + x[:, 0] * x[:, 1]
    X = pd.DataFrame(x.round(3)).add_prefix("x")
    for at, size in enumerate([5, 20, 100, 500]):
        codes = random.integers(size, size=n_rows)
        y += fixed.normal(size=size)[codes] / 2
        X[f"c{at}"] = pd.Categorical.from_codes(codes, [f"level {n}" for n in range(size)])
    return X, y + 0.5 * random.normal(size=n_rows)


def timed(work, repeats=1):
    """The least seconds, and the result."""
    seconds = []
    for _ in range(repeats):
        began = process_time()
        result = work()
        seconds.append(process_time() - began)
    return min(seconds), result


class Calls:
    """Each call gives, for us and then for each peer, its seconds and perhaps a note."""

    def __init__(self, n_rows, preset):
        self.preset, self.is_large = preset, n_rows >= 10_000
        (self.X, self.y), (self.X_test, self.y_test) = make_table(n_rows, 1), make_table(N_TEST, 2)
        self.cut = n_rows - n_rows // 10

    @cached_property
    def fitted(self):
        ours = mgbdt.MGBDTRegressor(self.preset, n_jobs=1, random_state=0)
        return {
            "mgbdt": timed(lambda: ours.fit(self.X, self.y)),
            "LightGBM": timed(lambda: stopped_early(self.X, self.y)),
            "XGBoost": timed(lambda: self._xgboost(self.y)),
        }

    def fit(self):
        return {
            name: (seconds, self._error(model.predict(self.X_test)))
            for name, (seconds, model) in self.fitted.items()
        }

    def predict(self):
        return self._each(lambda model: model.predict(self.X_test), 2)

    def predict_one(self):
        row = self.X_test[:1]
        return self._each(lambda model: model.predict(row), 30)

    def explain(self):
        rows, (ours, light, extreme) = self.X_test[:N_EXPLAINED], self._models()
        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        return {
            "mgbdt": timed(lambda: ours.explain(rows))[:1],
            "LightGBM": timed(lambda: light.predict(rows, pred_contrib=True))[:1],
            "XGBoost": timed(lambda: extreme.get_booster().predict(matrix, pred_contribs=True))[:1],
        }

    def predict_interval(self):
        """A booster must also train a model for each end, which isn't counted."""
        ends = [stopped_early(self.X, self.y, objective="quantile", alpha=q) for q in (0.1, 0.9)]
        ours = self._models()[0]
        found = {
            "mgbdt": timed(lambda: ours.predict_interval(self.X_test, 0.8), 2),
            "LightGBM": timed(lambda: np.column_stack([x.predict(self.X_test) for x in ends]), 2),
        }
        return {name: (seconds, self._coverage(x)) for name, (seconds, x) in found.items()}

    def regularize(self):
        """New leaves for LightGBM's own trees."""
        model = self._models()[1]
        found = {
            "mgbdt": timed(lambda: mgbdt.regularize(model, self.X, self.y, n_jobs=1)),
            "LightGBM refit": timed(lambda: model.booster_.refit(self.X, self.y, num_threads=1)),
        }
        return {
            name: (seconds, self._error(new.predict(self.X_test)))
            for name, (seconds, new) in found.items()
        }

    def impute(self):
        """A tenth of the numbers are missing."""
        from sklearn.experimental import enable_iterative_imputer  # noqa: F401
        from sklearn.impute import IterativeImputer

        whole = self.X.select_dtypes("number").to_numpy()
        hidden = np.random.default_rng(0).random(whole.shape) < 0.1
        imputers = {
            "mgbdt": mgbdt.MGBDTImputer(n_jobs=1, random_state=0),
            "IterativeImputer": IterativeImputer(),
        }
        found = {}
        for name, imputer in imputers.items():
            seconds, filled = timed(partial(imputer.fit_transform, np.where(hidden, np.nan, whole)))
            found[name] = seconds, f"RMSE {np.sqrt(np.mean((filled - whole)[hidden] ** 2)):.3f}"
        return found

    def survival(self):
        """Lifetimes are exp(y / 2), and about a third are censored."""
        life = np.exp(self.y / 2)
        end = np.exp(np.random.default_rng(0).normal(0.6, 1, len(life)))
        time, died = np.minimum(life, end), life <= end
        ours = mgbdt.CensoredRegressor(n_jobs=1, random_state=0)
        seconds, model = timed(lambda: ours.fit(self.X, from_survival(time, died)))
        found = {"mgbdt": (seconds, model.predict_risk(self.X_test))}
        signed = np.where(died, time, -time)
        seconds, model = timed(lambda: self._xgboost(signed, objective="survival:cox"))
        found["XGBoost Cox"] = seconds, model.predict(self.X_test)
        truth = from_survival(np.exp(self.y_test / 2), np.ones(N_TEST, bool))
        return {
            name: (seconds, f"concordance {concordance_index(truth, -risk):.3f}")
            for name, (seconds, risk) in found.items()
        }

    def onnx(self):
        return {name: timed(run(slice(None)), 2)[:1] for name, run in self._exported.items()}

    def onnx_one(self):
        return {name: timed(run(slice(1)), 30)[:1] for name, run in self._exported.items()}

    def command_line(self):
        """From a CSV to a saved model, in a new process."""
        with TemporaryDirectory() as folder:
            table, model = Path(folder, "table.csv"), Path(folder, "model")
            self.X.assign(y=self.y).to_csv(table, index=False)
            options = "--target", "y", "--preset", self.preset, "-o", model
            return {
                "mgbdt": (_process("-m", "mgbdt.cli", "fit", table, *options),),
                "pandas and LightGBM": (_process("-m", "benchmarks.calls_peers", table, model),),
            }

    @cached_property
    def _exported(self):
        """LightGBM's export takes the categories' codes, which are made outside the timing."""
        import onnxmltools
        from onnxmltools.convert.common.data_types import FloatTensorType

        (ours, light, _), X = self._models(), self.X_test
        codes = X.apply(lambda x: x.cat.codes if x.dtype == "category" else x).to_numpy(np.float32)
        port = [("X", FloatTensorType([None, X.shape[1]]))]
        mine, theirs = map(
            _session, (mgbdt.to_onnx(ours), onnxmltools.convert_lightgbm(light, initial_types=port))
        )
        return {
            "mgbdt": lambda rows: partial(mine.run, ["prediction"], feed(mine, X[rows])),
            "LightGBM": lambda rows: partial(theirs.run, None, {"X": codes[rows]}),
        }

    def _xgboost(self, y, **settings):
        if self.is_large:
            settings |= {"max_depth": 7, "learning_rate": 0.1}
        model = xgboost.XGBRegressor(
            n_estimators=10_000,
            early_stopping_rounds=20,
            enable_categorical=True,
            n_jobs=1,
            **settings,
        )
        X, cut = self.X, self.cut
        return model.fit(X[:cut], y[:cut], eval_set=[(X[cut:], y[cut:])], verbose=False)

    def _models(self):
        return [model for _, model in self.fitted.values()]

    def _each(self, call, repeats):
        return {
            name: timed(partial(call, model), repeats)[:1]
            for name, (_, model) in self.fitted.items()
        }

    def _error(self, predictions):
        return f"RMSE {root_mean_squared_error(self.y_test, predictions):.3f}"

    def _coverage(self, ends):
        return f"holds {np.mean((ends[:, 0] <= self.y_test) & (self.y_test <= ends[:, 1])):.0%}"


def _session(graph):
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(graph.SerializeToString(), options)


def _process(*arguments):
    def used():
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before, settings = used(), os.environ | {"OMP_NUM_THREADS": "1"}
    subprocess.run(
        [sys.executable, *arguments], check=True, stdout=subprocess.DEVNULL, env=settings
    )
    return used() - before


CALLS = [name for name, x in vars(Calls).items() if callable(x) and not name.startswith("_")]


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("calls", nargs="*", default=CALLS, help=", ".join(CALLS))
    parser.add_argument("--rows", type=int, nargs="+", default=[1000, 300_000])
    parser.add_argument("--preset", default="trees")
    options = parser.parse_args()
    small = Calls(300, options.preset)
    for call in options.calls:
        getattr(small, call)()
    for n_rows in options.rows:
        calls = Calls(n_rows, options.preset)
        for call in options.calls:
            found = getattr(calls, call)()
            ours, *theirs = (figures[0] for figures in found.values())
            sides = (" ".join([name, f"{x[0]:.3g} s", *x[1:]]) for name, x in found.items())
            print(f"{n_rows} {call}: {ours / min(theirs):.2f} | {' | '.join(sides)}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
