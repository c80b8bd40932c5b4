"""A Griffe extension that gives the API reference the docstrings that `help()` shows."""

import inspect

import griffe

from mgbdt.estimators.estimator import Estimator


class EstimatorDocstrings(griffe.Extension):
    """An estimator's docstring is completed at import, with its fields as parameters."""

    def on_class(self, *, cls, **_):
        if cls.docstring is None or not cls.bases or "<" in cls.path:
            return
        kind = griffe.dynamic_import(cls.path)
        if issubclass(kind, Estimator):
            cls.docstring.value = inspect.cleandoc(kind.__doc__)
            for name in inspect.signature(kind).parameters:
                cls.members.pop(name, None)
