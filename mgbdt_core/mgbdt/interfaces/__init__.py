"""What a plugin implements."""

from typing import TYPE_CHECKING

from mgbdt.data.cross_fitting import CrossFitting
from mgbdt.data.features import Feature
from mgbdt.data.tables import Cells, Column, Table
from mgbdt.data.tables.history import History
from mgbdt.data.tables.relation import Relation
from mgbdt.graph import Graph, Value
from mgbdt.interfaces.backend import TreeBackend
from mgbdt.interfaces.booster import Booster
from mgbdt.interfaces.column_groups import ColumnGroups
from mgbdt.interfaces.component import Component
from mgbdt.interfaces.finisher import Finisher, Scored, TrainedModel
from mgbdt.interfaces.importer import Ensemble, Importer
from mgbdt.interfaces.inverse import InverseMap
from mgbdt.interfaces.layer import FeatureLayer, Layer, Site, Target
from mgbdt.interfaces.loss import Loss, Objective
from mgbdt.interfaces.preset import Preset
from mgbdt.interfaces.strategy import Activations, PseudoLabelStrategy
from mgbdt.interfaces.table_layer import LabelledRows, TableLayer, TrainingColumns
from mgbdt.interfaces.task import Task
from mgbdt.runtime.lazy import lazy_names
from mgbdt.specs.presets import PresetContext

if TYPE_CHECKING:
    from mgbdt.interfaces.regularizer import Regularizer
    from mgbdt.interfaces.solver import Solver
else:
    __getattr__, __dir__ = lazy_names(__name__, {"Regularizer": "regularizer", "Solver": "solver"})

__all__ = [
    "Activations",
    "Booster",
    "Cells",
    "Column",
    "ColumnGroups",
    "Component",
    "CrossFitting",
    "Ensemble",
    "Feature",
    "FeatureLayer",
    "Finisher",
    "Graph",
    "History",
    "Importer",
    "InverseMap",
    "LabelledRows",
    "Layer",
    "Loss",
    "Objective",
    "Preset",
    "PresetContext",
    "PseudoLabelStrategy",
    "Regularizer",
    "Relation",
    "Scored",
    "Site",
    "Solver",
    "Table",
    "TableLayer",
    "Target",
    "Task",
    "TrainedModel",
    "TrainingColumns",
    "TreeBackend",
    "Value",
]
