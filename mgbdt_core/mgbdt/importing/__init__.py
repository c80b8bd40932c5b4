"""Other libraries' fitted ensembles as forests, and the tools that importers are written with."""

from mgbdt.data.reader import Reader
from mgbdt.forest.thresholds import narrow_thresholds, round_down
from mgbdt.importing.dispatch import ImportedForest, as_forest, import_ensemble
from mgbdt.importing.nodes import Ranges, leaf_nodes, tree_from_nodes, with_ranges

__all__ = [
    "ImportedForest",
    "Ranges",
    "Reader",
    "as_forest",
    "import_ensemble",
    "leaf_nodes",
    "narrow_thresholds",
    "round_down",
    "tree_from_nodes",
    "with_ranges",
]
