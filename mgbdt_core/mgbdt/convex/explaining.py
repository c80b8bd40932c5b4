"""Shapley values of another library's corrected forest."""

from typing import Any

import numpy as np

from mgbdt.errors import SpecError
from mgbdt.interfaces.convex import ForestLeaves
from mgbdt.shapley.explanation import Explanation, check_background_size, check_tolerance
from mgbdt.shapley.reasons import log_odds
from mgbdt.shapley.sampling import Sampler, Summand
from mgbdt.shapley.trees import forest_values
from mgbdt.types import HostArray


def explain_forest(
    view: ForestLeaves,
    X: Any,
    background: HostArray | None,
    has_offset: bool,
    raw: bool,
    tolerance: float,
    of_class: int | None = None,
) -> Explanation:
    """`background` holds the forest's inputs. With an offset, rows are explained at one of 0.

    With `of_class`, it explains that class's log odds.
    """
    if background is None:
        raise SpecError("This model's file is from before it could be explained. Pass background=.")
    check_tolerance(tolerance)
    check_background_size(background)
    rows, link, columns = view.reader.read(X), view.link, np.arange(view.reader.n_inputs)
    is_linear = raw or link.classes is not None or (link.is_plain and not link.clips)

    def outputs(inputs: HostArray) -> HostArray:
        scores = view.forest.predict(inputs, 1) @ view.readout + view.offset_line[1] * has_offset
        if of_class is not None:
            return log_odds(of_class, scores)
        return np.asarray(scores if is_linear else link.apply(scores))

    if (is_linear and of_class is None) or not len(rows):
        values = forest_values(view.forest, rows, background, columns, len(columns)) @ view.readout
    else:
        values = Sampler([Summand(outputs, 1.0, background, columns, 0)]).explain(rows, tolerance)
    base, data = np.tile(outputs(background).mean(axis=0), (len(rows), 1)), _shown(view, rows)
    names = [name if isinstance(name, str) else f"x{name}" for name in view.columns]
    if link.classes is None or base.shape[1] == 1:
        return Explanation(values[:, :, 0], base[:, 0], data, names)
    return Explanation(values, base, data, names, list(map(str, link.classes)))


def _shown(view: ForestLeaves, rows: HostArray) -> HostArray:
    """The forest's inputs, with categories in place of their codes where the model names them."""
    data = rows.astype(object if view.reader.levels else np.float64)
    for at, levels in view.reader.levels.items():
        names = dict(enumerate(levels))
        data[:, at] = [names.get(code, code) for code in rows[:, at].tolist()]
    return data
