"""A Griffe extension that gives the API reference the docstrings that `help()` shows."""

import inspect

import griffe


class EstimatorDocstrings(griffe.Extension):
    """An estimator's docstring is completed at import, with its fields as parameters."""

    def on_class(self, *, cls, **_):
        if any(str(each.value) == "estimator" for each in cls.decorators):
            kind = griffe.dynamic_import(cls.path)
            cls.docstring.value = inspect.cleandoc(kind.__doc__)
            for name in inspect.signature(kind).parameters:
                cls.members.pop(name, None)
