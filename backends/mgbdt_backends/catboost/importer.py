"""Import a fitted CatBoost model."""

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


class CatBoostImporterSpec(ImporterSpec):
    kind: Literal["catboost"] = "catboost"


class CatBoostImporter(Importer[CatBoostImporterSpec]):
    spec_type = CatBoostImporterSpec
    library = "catboost"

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
        names = tuple(model.feature_names_)
        is_unnamed = not any(names) or names == tuple(map(str, range(len(names))))
        settings = model.get_all_params() if "params" in document["model_info"] else {}
        loss = settings.get("loss_function", "").partition(":")[0]
        return Ensemble(
            Forest.from_trees(trees, len(names), np.broadcast_to(bias or 0.0, n_outputs)),
            Reader(len(names), None if is_unnamed else names),
            "boosted",
            is_regressor=loss in (*_UNLINKED, *_LINKED),
            has_identity_link=loss in _UNLINKED,
            is_least_squares=loss in ("RMSE", "MultiRMSE") and _has_plain_leaves(settings),
            learning_rate=settings.get("learning_rate", 1.0),
            l2=settings.get("l2_leaf_reg", 0.0),
        )


def _has_plain_leaves(settings: dict[str, Any]) -> bool:
    """Rows are sampled only to choose splits, so the bootstrap doesn't matter."""
    off = ("model_shrink_rate", "langevin", "posterior_sampling", "monotone_constraints")
    return settings.get("leaf_estimation_iterations") == 1 and not any(map(settings.get, off))
