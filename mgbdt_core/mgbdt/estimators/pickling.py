"""`PicklesAsFile`: a fitted estimator's pickle holds what its model file would, and no caches."""

from copy import deepcopy
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from mgbdt.errors import PluginError
from mgbdt.registry import registry
from mgbdt.storage import Saveable
from mgbdt.storage.state import pack, unpack
from mgbdt.types import HostArray, State

_PACKED = "_packed_state"
_PLAIN = (str, int, float, dict, np.ndarray, type(None))
"""Attributes of these types are small, and a user may have changed them, so they are kept."""


class PicklesAsFile(BaseEstimator, Saveable):
    """Leaves out the optimisers, which are most of a model's size. Copies keep everything.

    A file names its plugins, so a model that may need one that isn't installed is pickled whole.
    """

    def __getstate__(self) -> State:
        attributes: State = dict(super().__getstate__())
        if registry().has_temporary_plugins:
            return attributes
        params = self.get_params(deep=False)
        arrays: list[HostArray] = []
        try:
            tree = pack(self._state() | {"params": None}, arrays)
            packed = tree, [array.tobytes() for array in arrays]
            rebuilt = self._rebuilt(packed, params)
        except (NotFittedError, PluginError):
            return attributes
        # Only rebuilding shows what is left to keep, such as the attributes of a user's subclass.
        for name in vars(rebuilt).keys() - vars(type(self)(**params)).keys():
            if not isinstance(attributes.get(name), _PLAIN):
                del attributes[name]
        return attributes | {_PACKED: (packed, params)}

    def __setstate__(self, state: State) -> None:
        attributes = dict(state)
        if _PACKED in attributes:
            self.__dict__.update(vars(self._rebuilt(*attributes.pop(_PACKED))))
        super().__setstate__(attributes)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__.update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(deepcopy(vars(self), memo))
        return twin

    @classmethod
    def _rebuilt(cls, packed: tuple[Any, list[bytes]], params: State) -> Self:
        return cls._from_state(unpack(packed[0], packed[1].__getitem__) | {"params": params})
