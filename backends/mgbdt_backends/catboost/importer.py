"""Import a fitted CatBoost model."""

from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.importing import Reader
from mgbdt.interfaces.importer import Ensemble, Importer
from mgbdt.specs import ImporterSpec
from mgbdt_backends.catboost.trees import export, read_trees

_UNLINKED = (
    *("RMSE", "MultiRMSE", "MultiRMSEWithMissingValues", "MAE", "MAPE", "Huber", "LogCosh", "Lq"),
    *("Quantile", "MultiQuantile", "Expectile"),
)
_LINKED = ("Poisson", "Tweedie", "LogLinQuantile", "RMSEWithUncertainty")
_CLASSIFYING = {"Logloss": "logit", "CrossEntropy": "logit", "MultiClass": "softmax"}
_LINKS: dict[str, Any] = {"Poisson": "log", "Tweedie": "log", **_CLASSIFYING}


class CatBoostImporterSpec(ImporterSpec):
    kind: Literal["catboost"] = "catboost"


class CatBoostImporter(Importer[CatBoostImporterSpec]):
    spec_type = CatBoostImporterSpec
    library = "catboost"
    suffixes = (".cbm",)

    def convert(self, model: Any) -> Ensemble:
        if not isinstance(model, self.import_library().CatBoost) or not model.is_fitted():
            raise SpecError(f"This {type(model).__name__} is not a fitted CatBoost model.")
        if model.get_cat_feature_indices():
            raise SpecError(
                "CatBoost turns cat_features into target statistics and hashed one-hot tests, "
                "which a forest can't hold. Encode those columns as numbers, and fit again."
            )
        if model.get_text_feature_indices() or model.get_embedding_feature_indices():
            raise SpecError("A forest can't hold CatBoost's text_features or embedding_features.")
        document = export(model)
        trees, bias = read_trees(document), document["scale_and_bias"][1]
        n_outputs = np.shape(trees[0].values)[1] if trees else len(bias)
        features = document["features_info"]["float_features"]
        names = tuple(column["feature_id"] for column in features)
        places = [column["flat_feature_index"] for column in features]
        # A loaded or summed model doesn't know how wide its table was.
        is_whole = places == list(range(getattr(model, "n_features_in_", 0)))
        settings = model.get_all_params() if "params" in document["model_info"] else {}
        loss, _, options = settings.get("loss_function", "").partition(":")
        power = dict(option.partition("=")[::2] for option in options.split(";"))
        stated = settings.get("monotone_constraints") or {}
        classes = None
        if loss in _CLASSIFYING and not isinstance(model, self.import_library().CatBoostRegressor):
            classes = np.asarray(model.classes_ if len(model.classes_) else [0, 1])
        return Ensemble(
            Forest.from_trees(trees, len(names), np.broadcast_to(bias or 0.0, n_outputs)),
            Reader(len(names), names if any(names) else None, places=None if is_whole else places),
            "boosted",
            is_regressor=loss in (*_UNLINKED, *_LINKED),
            has_identity_link=loss in _UNLINKED,
            is_least_squares=loss in ("RMSE", "MultiRMSE") and _has_plain_leaves(settings),
            learning_rate=settings.get("learning_rate", 1.0),
            l2=settings.get("l2_leaf_reg", 0.0),
            link=_LINKS.get(loss),
            variance_power=float(power.get("variance_power", 1)),
            classes=classes,
            threshold=float(document["model_info"].get("binclass_probability_threshold", 0.5)),
            monotone={
                at: stated[str(place)] for at, place in enumerate(places) if stated.get(str(place))
            }
            if settings
            else None,
        )

    def with_leaves(self, model: Any, forest: Forest) -> Any:
        copy = deepcopy(model)
        with TemporaryDirectory(prefix="mgbdt-") as folder:
            # A copy's leaves are read-only, and a loaded model's aren't.
            self.save(model, path := Path(folder, "model.cbm"))
            copy.load_model(str(path))
        # Numbering CatBoost's leaves shows where each of ours stands among them.
        values, scale = np.zeros(len(copy.get_leaf_values())), copy.get_scale_and_bias()[0]
        copy.set_leaf_values(np.arange(1.0, len(values) + 1))
        numbers = np.concatenate([np.ravel(tree.values) for tree in read_trees(export(copy))])
        values[np.rint(numbers / scale).astype(int) - 1] = forest.values.astype(np.float64) / scale
        copy.set_leaf_values(values)
        # Copying and loading forget the table's width, and which parameters the user set.
        vars(copy).update(deepcopy({k: v for k, v in vars(model).items() if k != "_object"}))
        return copy

    def load(self, path: Path) -> Any:
        return self.import_library().CatBoost().load_model(str(path))


def _has_plain_leaves(settings: dict[str, Any]) -> bool:
    """Rows are sampled only to choose splits, so the bootstrap doesn't matter."""
    off = ("model_shrink_rate", "langevin", "posterior_sampling", "monotone_constraints")
    return settings.get("leaf_estimation_iterations") == 1 and not any(map(settings.get, off))
