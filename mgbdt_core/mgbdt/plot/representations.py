"""Rows as each layer sees them, in two dimensions."""

from typing import Any, Literal, TypeAlias

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.base import is_classifier
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE
from sklearn.utils.validation import check_is_fitted

from mgbdt.errors import SpecError
from mgbdt.plot.canvas import Axes, dots, literal, one_axes, sample_rows, several_axes
from mgbdt.types import HostArray

Method: TypeAlias = Literal["pca", "tsne"]
MAX_CLASSES = 10
"""With more than matplotlib has colours, a legend would mislead."""


def layers(
    model: Any, X: Any, y: Any = None, *, method: Method = "pca", axes: Any = None
) -> HostArray:
    """The input and each hidden layer side by side, coloured by `y`.

    A model with branches has one hidden layer: their scores.
    """
    check_is_fitted(model)
    (X, y), n_hidden = sample_rows(X, y), max(len(model.model_.widths) - 1, 1)
    shown: list[int | Literal["input"]] = ["input", *range(n_hidden)]
    panels, points = several_axes(axes, len(shown)), None
    for ax, layer in zip(panels, shown, strict=True):
        values, title = _represent(model, X, layer)
        points = _flatten(values, method, like=points)
        _draw(ax, points, title, y, is_classifier(model), has_key=ax is panels[-1])
    return panels


def representation(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    layer: int | Literal["input"] | None = None,
    method: Method = "pca",
    ax: Axes | None = None,
) -> Axes:
    """What `model.layer_outputs(X, layer)` gives, coloured by `y`."""
    X, y = sample_rows(X, y)
    values, title = _represent(model, X, layer)
    ax = one_axes(ax, (4.6, 4))
    _draw(ax, _flatten(values, method), title, y, is_classifier(model), has_key=True)
    return ax


def _represent(model: Any, X: Any, layer: int | Literal["input"] | None) -> tuple[HostArray, str]:
    if layer == "input":
        values, name = _standardised(model.encode(X)), "input"
    else:
        values = model.layer_outputs(X, layer)
        name = "representation" if layer is None else f"layer {layer}"
        if model.spec_.branches and not layer:
            name = "branches' scores"
    return values, f"{name} ({values.shape[1]} wide)"


def _draw(
    ax: Axes, points: HostArray, title: str, y: HostArray | None, are_classes: bool, has_key: bool
) -> None:
    ax.set(title=title, xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color="0.85")
    if y is None:
        ax.scatter(*points.T, **dots(len(points)))
    elif y.dtype.kind in "iuf" and not are_classes and len(np.unique(y)) > MAX_CLASSES:
        drawn = ax.scatter(*points.T, c=y, **dots(len(points)))
        if has_key:
            ax.figure.colorbar(drawn, ax=ax, aspect=30).outline.set_visible(False)
    else:
        _draw_classes(ax, points.T, y, has_key)


def _draw_classes(ax: Axes, points: HostArray, y: HostArray, has_key: bool) -> None:
    classes, numbers = np.unique(y.astype(str) if y.dtype == object else y, return_inverse=True)
    if len(classes) > MAX_CLASSES:
        ax.scatter(*points, c=numbers, cmap="turbo", **dots(len(y)))
        return
    ax.scatter(*points, c=[f"C{number}" for number in numbers], **dots(len(y)))
    if has_key:
        marks = [ax.plot([], [], "o", color=f"C{at}")[0] for at in range(len(classes))]
        place = {"loc": "center left", "bbox_to_anchor": (1, 0.5), "handletextpad": 0}
        ax.legend(marks, map(literal, classes), frameon=False, **place)


def _standardised(inputs: HostArray) -> HostArray:
    """Missing values become the mean. Outliers are clipped, or they would squash the rest."""
    values = np.ma.masked_invalid(inputs.astype(np.float64))
    values = np.ma.masked_where(abs(values) >= np.finfo(np.float32).max, values)
    scores = (values - values.mean(axis=0)) / values.std(axis=0)
    return np.asarray(scores.filled(0).clip(-4, 4))


def _flatten(values: HostArray, method: Method, like: HostArray | None = None) -> HostArray:
    """Two columns or fewer stay as they are. A projection is turned to resemble `like`."""
    if method not in ("pca", "tsne"):
        raise SpecError(f'method is "pca" or "tsne", not {method!r}.')
    n_rows, width = values.shape
    if width == 1:
        return np.column_stack([values, np.random.default_rng(0).uniform(size=n_rows)])
    if width == 2 or n_rows < 3 or not np.ptp(values, axis=0).any():
        return values[:, :2]
    tsne = TSNE(perplexity=min(30, (n_rows - 1) / 3), random_state=0)
    points = (tsne if method == "tsne" else PCA(2, random_state=0)).fit_transform(values)
    return np.asarray(points if like is None else points @ orthogonal_procrustes(points, like)[0])
