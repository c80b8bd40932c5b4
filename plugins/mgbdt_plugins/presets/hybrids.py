"""The presets that join tree and dense branches."""

from math import inf
from typing import Any

from mgbdt.interfaces import PresetContext
from mgbdt_plugins.presets.chains import autoencoder, has_one_score, table_layers
from mgbdt_plugins.presets.defaults import DEFAULTS
from mgbdt_plugins.presets.ranking import ranking
from mgbdt_plugins.presets.scaling import between, for_size, largeness
from mgbdt_plugins.presets.survival import survival

MAX_BAGGED_COLUMNS = 2000
MAX_BAGGED_TARGETS = 100
"""Past either, seven members of five branches would take gigabytes, so "auto" is "fast"."""
BEST_SECONDS_PER_CELL = 3e-5
"""With less time, the many chains of "best" would all stop far too early, so it is "auto"."""
MANY_ROWS = 10_000
"""From here on, wider dense blocks pay, as do deeper trees on all rows and fewer columns."""


def auto(context: PresetContext) -> dict[str, Any]:
    """Bagged branches in two stages, under a head that is fitted on their out-of-fold scores."""
    if context.task == "survival":
        return survival(context)
    if context.task == "ranking":
        return ranking(context, bagged=True)
    if context.task == "gaps":
        return autoencoder(context)
    size = largeness(context.n_rows, 35_000, 200_000)
    if _is_huge(context):
        return _pair(context, size)
    branches = [for_size(each, size, batch_size=1024) for each in _usual_branches(context)]
    members = {"members": between(5, 2, size), "folds": between(5, 8, size)} if size else {}
    refits = {"refit": "auto", "refits": between(2, 1, size)}
    return {**_blend(context, branches), "bagged": True, **members, **refits}


def best(context: PresetContext) -> dict[str, Any]:
    """More members than "auto" has, each with as many branches again."""
    cells = context.n_rows * (20 + context.n_columns)
    is_hurried = (context.seconds or inf) < 3 + BEST_SECONDS_PER_CELL * cells
    if _is_huge(context) or is_hurried or context.task in ("ranking", "survival", "gaps"):
        return auto(context)
    width = 192 if context.n_rows > MANY_ROWS else 128
    wide = {"hidden": context.widths(width, width), "rate": 0.02, "decay_steps": 600}
    sparse = {"l2": 10, "learning_rate": 0.04, "column_fraction": context.column_fraction(0.2)}
    lenient = {"threshold": 2.5, "max_crosses": 48, "max_pairs": 12, "max_columns": 20}
    more = [
        _crossed(_dense(context, "wide", waves=3, noise=0.12, **wide)),
        _crossed(_guided(context, "guided wavy", "wavy", learning_rate=0.04, max_depth=5))
        | {"start": 0.7},
        _crossed(_trees(context, "steady", max_depth=5, **sparse), **lenient) | {"patience": 8},
        _crossed(_dense(context, "lenient", waves=0, noise=0.1), **lenient),
        _shallow(context, "pairwise", max_depth=2, learning_rate=0.1, rounds=12, row_fraction=0.5),
    ]
    members = {"bagged": True, "folds": 8, "refit": "auto", "refits": 5}
    return _blend(context, _usual_branches(context) + more) | members


def fast(context: PresetContext) -> dict[str, Any]:
    """A tree and a dense branch, which stop early on one fold and then train on all rows."""
    if context.task == "gaps":
        return autoencoder(context)
    if context.task == "ranking":
        return ranking(context, bagged=False)
    narrow = {"hidden": context.widths(64, 64)} if _n_scores(context) == 1 else {}
    return _pair(context, largeness(context.n_rows, 5000, 25_000), **narrow)


def _pair(context: PresetContext, size: float, **dense: Any) -> dict[str, Any]:
    trees = _crossed(_trees(context, "trees", learning_rate=0.12, max_bins=127))
    network = _dense(context, "dense", waves=3, noise=0.1, **dense)
    # With more scores, the trees take more of the time and the network has more to learn.
    branches = [
        for_size(each | {"patience": int(0.7 * each["patience"]), "min_gain": 0.002}, own, 512)
        for each, own in ((trees, size), (network, size / _n_scores(context) ** 0.5))
    ]
    # Where memory is short, the one member keeps to its fold.
    refit = 0 if _is_huge(context) else 0.55
    return {**_blend(context, branches), "folds": between(6, 10, size), "refit": refit}


def _usual_branches(context: PresetContext) -> list[dict[str, Any]]:
    return [
        _crossed(_trees(context, "trees", max_bins=127)),
        _crossed(_dense(context, "dense", waves=0, noise=0.2)),
        _dense(context, "wavy", waves=6, noise=0.08),
        _crossed(_guided(context, "guided", "dense")),
        _shallow(context),
    ]


def _n_scores(context: PresetContext) -> int:
    return 1 if has_one_score(context) else context.n_targets


def _is_huge(context: PresetContext) -> bool:
    return context.n_columns > MAX_BAGGED_COLUMNS or context.n_targets > MAX_BAGGED_TARGETS


def _crossed(branch: dict[str, Any], **settings: Any) -> dict[str, Any]:
    """Other branches see only single categories' statistics, so the head can turn crosses down."""
    return branch | {"layers": [{"kind": "crosses", **settings}, *branch["layers"]]}


def _blend(context: PresetContext, branches: list[dict[str, Any]]) -> dict[str, Any]:
    is_binary = has_one_score(context)
    # On a few rows, the branch that looks best is mostly the one that stopped most luckily.
    penalty = round(6 + 2000 / context.n_rows, 1)
    return {
        "features": table_layers(context),
        "branches": branches,
        "layers": [{"kind": "blend", "width": 1 if is_binary else None, "penalty": penalty}],
        "epochs": 1,
        "max_levels": 16,
        "statistics": True,
        "finishers": DEFAULTS["finishers"],
    }


def _dense(
    context: PresetContext, name: str, waves: int, noise: float, **settings: Any
) -> dict[str, Any]:
    width, is_class = (
        128 if context.n_rows > MANY_ROWS else 64,
        context.task in ("classes", "labels"),
    )
    layer = {
        "kind": "dense",
        "hidden": context.widths(width, width),
        "waves": min(waves, 160 // context.n_columns),
        "rate": 0.03,
        "decay_steps": 400,
        "gate_rate": 3 if waves else 2,
        "weight_decay": 0.3 if is_class else 0.15,
        # Noise and dropout blur a numeric prediction by more than they steady it.
        "noise": noise * is_class,
        "dropout": (0.05 if waves else 0.1) * is_class,
    }
    # On few rows an epoch is a few steps, and a plateau lasts for more of them.
    patience = min(max(18_000 // context.n_rows, 7), 22)
    stopping = {"epochs": 12 * patience, "patience": patience, "min_gain": 0.001}
    return {"name": name, "layers": [layer | settings], "strategy": "gradient", **stopping}


def _guided(context: PresetContext, name: str, after: str, **settings: Any) -> dict[str, Any]:
    usual = {"max_depth": 6 + (context.n_rows > MANY_ROWS), "column_fraction": 0.7}
    inputs = {"after": after, "start": 0.5, "directions": min(16, 2 * context.n_columns)}
    return _trees(context, name, **usual | settings) | inputs


def _shallow(context: PresetContext, name: str = "shallow", **settings: Any) -> dict[str, Any]:
    usual = {"max_depth": 3, "learning_rate": 0.12, "l2": 5, "rounds": 8, "max_bins": 127}
    return _trees(context, name, **usual | settings)


def _trees(context: PresetContext, name: str, **settings: Any) -> dict[str, Any]:
    has_many_classes = context.task == "classes" and context.n_targets > 2
    usual = {
        "kind": "trees",
        "start_rounds": 0,
        "rounds": 6,
        "learning_rate": 0.06,
        "max_depth": 7,
        "max_bins": 63,
        "l2": 0.7,
        "min_leaf_weight": 0.001,
        "row_fraction": 1 if context.n_rows > MANY_ROWS else 0.8,
        "column_fraction": context.column_fraction(
            least=0.3 if context.n_rows > MANY_ROWS else 0.5
        ),
        "split_noise": 0.7,
    }
    if has_many_classes and name == "trees":
        usual |= {"max_depth": 4 + 2 * (context.n_rows > MANY_ROWS), "learning_rate": 0.12}
    layer = context.growth(**usual | settings)
    stopping = {"epochs": 250, "patience": 5, "min_gain": 0.001}
    return {"name": name, "layers": [layer], "strategy": "gradient", "start": 0, **stopping}
