"""`Preset`: describes a whole model, given the shape of the data."""

from abc import abstractmethod
from typing import Any, TypeVar

from mgbdt.interfaces.component import Component
from mgbdt.specs import PresetSpec
from mgbdt.specs.presets import PresetContext

SpecType = TypeVar("SpecType", bound=PresetSpec)


class Preset(Component[SpecType]):
    """A named recipe for a model, which users choose with `preset=`."""

    @abstractmethod
    def model(self, context: PresetContext) -> dict[str, Any]:
        """The settings of a `ModelSpec` for this data, or a `SpecError` that says why not."""

    def for_shards(self) -> PresetSpec:
        """The preset that trains in this one's place on a Dask collection. By default, itself."""
        return self.spec
