"""The steps from format 2 to format 3."""

import numpy as np

from mgbdt.storage.migrations.search import dicts_with
from mgbdt.types import State


def keep_bases_under_offsets(contents: State) -> None:
    """An offset was added to an imported forest's base, even to XGBoost's."""
    for imported in dicts_with(contents, "forest", "reader", "link"):
        imported["offset_line"] = [1.0, 0.0]


def add_corrected_backgrounds(contents: State) -> None:
    """A corrected model kept no background for explanations."""
    if contents.get("model") == "regularized":
        contents["state"]["background"] = None


def name_censored_forms(contents: State) -> None:
    """A cvxpy solver gave a censored model the published form."""
    if contents.get("model") == "censored":
        params = contents["state"]["params"]
        solver = params.get("solver")
        kind = solver.get("kind") if isinstance(solver, dict) else solver
        params["form"] = "published" if kind in ("clarabel", "scs", "osqp", "ecos") else "auto"


def unify_survival_models(contents: State) -> None:
    """A censored model listed no causes, and competing risks had no share for their hazards."""
    if contents.get("model") in ("censored", "competing_risks"):
        usual = {"causes": np.ones(1, np.int64), "hazard_share": 1.0}
        contents["state"] = usual | contents["state"]


def add_table_layers(contents: State) -> None:
    """A schema held its date features and text models itself, and no spec listed them."""
    for saved in list(dicts_with(contents, "model", "state")):
        if saved["model"] in ("classifier", "regressor", "autoencoder"):
            features = [] if saved["model"] == "autoencoder" else ["calendar", "text"]
            saved["state"]["model"]["spec"]["features"] = features
    for schema in list(dicts_with(contents, "container", "columns", "quantiles")):
        schema |= {"ignored": schema.get("ignored", []), "exposure": None, "layers": []}
        columns, dates, texts = schema["columns"], schema.pop("dates", []), schema.pop("texts", [])
        if dates:
            clocks = [
                [at, str(each["label"]), each.get("offset", 0.0), each.get("time_zone")]
                for at, each in enumerate(columns)
                if each.get("kind") in ("date", "datetime")
            ]
            parts = [[each["source"], each.get("part"), each.get("since")] for each in dates]
            state = {"columns": clocks, "features": parts}
            schema["layers"].append({"spec": "calendar", "state": state})
        for model in texts:
            # Texts were split into words by a list of scripts, and the saved terms need that.
            model |= {"name": str(columns[model["source"]]["label"]), "is_format_2": True}
            columns[model["source"]]["form"] = "mixed"
        if texts:
            schema["layers"].append({"spec": "text", "state": {"models": texts}})


def add_means(contents: State) -> None:
    """The imputer and the autoencoder kept rows and no means, and judged every column alike."""
    if contents.get("model") in ("autoencoder", "imputer") and contents["state"]["masked"]:
        masked = contents["state"]["masked"]
        n_stored, n_columns = np.shape(masked["stored"])
        if not n_stored:
            masked["means"] = np.zeros(np.shape(masked["coefficients"]), np.float32)
            masked["donors"] = masked["stored"]
        if contents["model"] == "autoencoder":
            masked |= {"excuses": np.zeros(n_stored), "leeway": np.ones(n_columns)}


def add_known_subjects(contents: State) -> None:
    """There was no second model for known subjects, and there were no notes for `summary()`."""
    for model in dicts_with(contents, "members", "effects"):
        model |= {"known": None, "recogniser": {"axes": [], "trees": []}, "notes": {}}
    for hazards in dicts_with(contents, "knots", "schema"):
        hazards["notes"] = {}
    if contents.get("model") == "imputer":
        contents["state"]["notes"] = {}


def name_tasks(contents: State) -> None:
    """A model's task was implied by the keys that its target's coding had."""
    by_key = {"labels": "classes", "n_labels": "labels", "is_flat": "numbers", "centre": "gaps"}
    for state in dicts_with(contents, "schema", "coding", "model"):
        state["task"] = next(task for key, task in by_key.items() if key in state["coding"])


def list_finishers(contents: State) -> None:
    """The scale, the intercept, the random effects and the residuals were fields of a model."""
    for model in dicts_with(contents, "members", "effects"):
        scale, shift, effects = model.pop("scale"), model.pop("intercept"), model.pop("effects")
        states = {"intercept": {"shift": shift}}
        if scale != 1:
            states = {"tempering": {"scale": scale, "shift": shift}}
        if effects["trees"]:
            states["row_effects"] = effects
        states["residuals"] = {"forests": model.pop("residuals")}
        model["finishers"] = [{"spec": kind, "state": state} for kind, state in states.items()]
        model["spec"]["finishers"] = ["tempering", "intercept", "residuals"]


STEPS = [
    keep_bases_under_offsets,
    add_corrected_backgrounds,
    name_censored_forms,
    unify_survival_models,
    add_table_layers,
    add_means,
    add_known_subjects,
    name_tasks,
    list_finishers,
]
