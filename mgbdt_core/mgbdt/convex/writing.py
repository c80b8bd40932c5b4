"""Write corrected leaves back into a copy of another library's model."""

from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.forest import Forest
from mgbdt.importing import ImportedForest
from mgbdt.importing.dispatch import importer_for
from mgbdt.interfaces.convex import ForestLeaves


def write_back(view: ForestLeaves, model: Any, has_offset: bool) -> Any:
    """A copy of `model`, whose trees must be those of `view`, that predicts as `view` does."""
    if model is None:
        raise SpecError("A model file doesn't keep the original model. Pass it to to_library.")
    if has_offset and view.link.clips:
        raise SpecError(
            "With an offset, only clipping can keep this model's bounds, and the library's own "
            "model can't do that. Leave out 'bounds', and clip its predictions yourself."
        )
    if _needs_clipping(view):
        raise SpecError(
            "This model's bounds clip its predictions, which the library's own model can't do. "
            "Give 'bounds' the setting clip=False, which keeps them with the leaves alone."
        )
    if isinstance(model, Forest):
        return (
            ImportedForest(view.forest, view.reader)
            if isinstance(model, ImportedForest)
            else view.forest
        )
    importer = importer_for(model)
    own, corrected = importer.convert(model).forest.arrays(), view.forest.arrays()
    if not all(np.array_equal(own[name], corrected[name]) for name in own.keys() - {"values"}):
        raise SpecError(f"This {type(model).__name__} no longer has the trees that were corrected.")
    return importer.with_leaves(model, view.forest)


def _needs_clipping(view: ForestLeaves) -> bool:
    """Whether some choice of leaves passes the limits by more than rounding."""
    if not view.link.clips:
        return False
    forest, gain = view.forest, view.readout
    spans = zip(forest.first_output, forest.first_output + forest.width, strict=True)
    values = [forest.tree(at).values @ gain[slice(*span)] for at, span in enumerate(spans)]
    ends = forest.base @ gain + np.sum([[[v.min()], [v.max()]] for v in values], axis=0)
    return not np.allclose(view.link.apply(ends), view.link.unclipped(ends), 1e-6, 0)
