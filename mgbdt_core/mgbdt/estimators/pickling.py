"""`PicklesAsFile`: a fitted estimator's pickle holds what its model file would, and no caches."""

from copy import deepcopy
from typing import Any, Self

from sklearn.exceptions import NotFittedError

from mgbdt.storage import Saveable
from mgbdt.storage.state import pack, unpack
from mgbdt.types import HostArray, State

_PACKED = "_packed_state"


class PicklesAsFile(Saveable):
    """Goes before `BaseEstimator` among the bases. Copies keep everything, as usual."""

    def __getstate__(self: Any) -> State:
        attributes: State = dict(super().__getstate__())  # type: ignore[call-overload]
        arrays: list[HostArray] = []
        try:
            packed = pack(self._state(), arrays), [array.tobytes() for array in arrays]
        except NotFittedError:
            return attributes
        # Only rebuilding shows what is left to keep, such as the attributes of a user's subclass.
        params = self.get_params(deep=False)
        for name in vars(self._rebuilt(packed, params)).keys() - params.keys():
            if not isinstance(attributes.get(name), str | int | float | None):
                del attributes[name]
        return attributes | {_PACKED: (packed, params)}

    def __setstate__(self: Any, state: State) -> None:
        attributes = dict(state)
        if _PACKED in attributes:
            vars(self).update(vars(self._rebuilt(*attributes.pop(_PACKED))))
        super().__setstate__(attributes)  # type: ignore[misc]

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        vars(twin).update(deepcopy(vars(self), memo))
        return twin

    @classmethod
    def _rebuilt(cls, packed: tuple[Any, list[bytes]], params: State) -> Self:
        return cls._from_state(unpack(packed[0], packed[1].__getitem__) | {"params": params})
