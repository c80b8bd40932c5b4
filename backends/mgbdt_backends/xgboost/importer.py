"""Import a fitted XGBoost model."""

import json
from copy import deepcopy
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.importing import Reader
from mgbdt.interfaces.importer import Ensemble, Importer, signs
from mgbdt.specs import ImporterSpec
from mgbdt.types import HostArray
from mgbdt_backends.xgboost.trees import dart_weights, read_trees, tree_model, write_leaves

_LINKS: dict[str, Any] = {
    **dict.fromkeys(("count:poisson", "reg:gamma", "reg:tweedie"), "log"),
    **dict.fromkeys(("binary:logistic", "reg:logistic"), "logit"),
    **dict.fromkeys(("multi:softprob", "multi:softmax"), "softmax"),
}


class XGBoostImporterSpec(ImporterSpec):
    kind: Literal["xgboost"] = "xgboost"


class XGBoostImporter(Importer[XGBoostImporterSpec]):
    spec_type = XGBoostImporterSpec
    library = "xgboost"
    suffixes = (".json", ".ubj")

    def convert(self, model: Any) -> Ensemble:
        xgboost = self.import_library()
        is_estimator = isinstance(model, xgboost.XGBModel)
        booster = model.get_booster() if is_estimator else model
        if not isinstance(booster, xgboost.Booster):
            raise SpecError(f"A {type(model).__name__} is not a fitted XGBoost model.")
        learner = json.loads(booster.save_raw("json"))["learner"]
        if learner["gradient_booster"]["name"] == "gblinear":
            raise SpecError("An XGBoost model with booster='gblinear' has no trees.")

        # The estimators predict from their best iteration, and a bare Booster from all rounds.
        best = booster.attr("best_iteration") if is_estimator else None
        trees = read_trees(learner, None if best is None else int(best) + 1)
        missing = model.missing if is_estimator else None
        reader = Reader(
            booster.num_features(),
            tuple(learner.get("feature_names", ())) or None,
            levels=_levels(tree_model(learner)),
            takes_codes=True,
            missing=None if missing is None or np.isnan(missing) else float(missing),
            sparse_gaps=True,
        )
        objective = learner["objective"]["name"]
        has_classes = isinstance(model, xgboost.XGBClassifier) or (
            not is_estimator and objective.startswith(("binary:", "multi:"))
        )
        is_regressor = (
            objective.startswith(("reg:", "count:", "binary:logistic")) and not has_classes
        )
        if int(learner["learner_model_param"].get("num_target", 1)) > 1:
            has_classes = False  # Each output is a label of its own, and not one of some classes.
        configured = json.loads(booster.save_config())["learner"]
        config = configured["gradient_booster"]
        settings = config.get("gbtree", config)["tree_train_param"]
        is_plain = _has_plain_leaves(learner, settings)
        is_custom = is_estimator and callable(model.objective)
        base = _base(xgboost, booster)
        tweedie = learner["objective"].get("tweedie_regression_param", {})
        power = float(tweedie.get("tweedie_variance_power", 2 if objective == "reg:gamma" else 1))
        stated = signs(settings["monotone_constraints"].strip("()").replace(",", " ").split())
        return Ensemble(
            Forest.from_trees(trees, reader.n_inputs, base),
            reader,
            "boosted",
            is_regressor=is_regressor,
            has_identity_link=is_regressor and objective not in _LINKS,
            is_least_squares=is_regressor and is_plain and not is_custom,
            learning_rate=float(settings["eta"]),
            l2=float(settings["lambda"]),
            link=_LINKS.get(objective),
            offset_replaces_base=True,
            variance_power=power,
            classes=np.arange(max(len(base), 2)) if has_classes else None,
            # Its files keep neither the constraints nor the metrics.
            monotone=stated or ({} if configured["metrics"] else None),
        )

    def with_leaves(self, model: Any, forest: Forest) -> Any:
        copy = deepcopy(model)
        booster = copy.get_booster() if isinstance(copy, self.import_library().XGBModel) else copy
        document, settings = json.loads(booster.save_raw("json")), booster.save_config()
        write_leaves(document["learner"], forest)
        booster.load_model(bytearray(json.dumps(document).encode()))
        booster.load_config(settings)
        return copy

    def load(self, path: Path) -> Any:
        booster = self.import_library().Booster(model_file=path)
        best = booster.attr("best_iteration")
        if best is not None and int(best) + 1 < booster.num_boosted_rounds():
            raise SpecError(
                f"{path} has rounds past its best, which a Booster uses and an estimator doesn't. "
                f"Save those that you serve, such as booster[:{int(best) + 1}]."
            )
        return booster


def _has_plain_leaves(learner: dict[str, Any], settings: dict[str, str]) -> bool:
    objective = learner["objective"]
    return (
        objective["name"] == "reg:squarederror"
        and float(objective.get("reg_loss_param", {}).get("scale_pos_weight", 1)) == 1
        and tree_model(learner)["gbtree_model_param"]["num_parallel_tree"] == "1"
        and not dart_weights(learner)
        and float(settings["alpha"]) == float(settings["max_delta_step"]) == 0
        and float(settings["subsample"]) == 1
        and "1" not in settings["monotone_constraints"]
    )


def _base(xgboost: Any, booster: Any) -> HostArray:
    """The margin of one round with its leaves zeroed, as each objective links its base score."""
    document = json.loads(
        (booster[:1] if booster.num_boosted_rounds() else booster).save_raw("json")
    )
    for tree in tree_model(document["learner"])["trees"]:
        for name in tree.keys() & {"split_conditions", "base_weights", "leaf_weights"}:
            tree[name] = [0.0] * len(tree[name])
    empty = xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(document).encode()))
    row = xgboost.DMatrix(np.full((1, empty.num_features()), np.nan), nthread=1)
    return np.ravel(empty.predict(row, output_margin=True, validate_features=False))


def _levels(model: dict[str, Any]) -> dict[int, list[Any]]:
    """The categories that XGBoost 3.1 and later keep of a training frame."""
    levels = {}
    for column, stored in enumerate(model.get("cats", {}).get("enc", ())):
        values = stored.get("utf8_bytes", stored.get("values"))
        if values and "offsets" not in stored:
            levels[column] = values
        # Before 3.5, names are cut up wrongly unless all are ASCII. Such a column takes only codes.
        elif values and ("utf8_bytes" in stored or all(0 <= byte < 128 for byte in values)):
            spans = pairwise(stored["offsets"])
            levels[column] = [bytes(values[start:stop]).decode() for start, stop in spans]
    return levels
