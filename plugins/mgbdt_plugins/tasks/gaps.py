"""The task of an autoencoder: a table as its own target."""

from typing import Any, Literal

from mgbdt.data.reconstruction import Reconstruction, finite_cells
from mgbdt.data.scaling import Profile
from mgbdt.data.tables import OneHot
from mgbdt.interfaces.task import ScaledTask
from mgbdt.specs import TaskSpec
from mgbdt.types import HostArray, State


class GapsSpec(TaskSpec):
    """An autoencoder's target: the table itself, which may have missing values."""

    kind: Literal["gaps"] = "gaps"


class Gaps(ScaledTask[GapsSpec]):
    """Scales the encoded table so that each original column has a variance of 1."""

    spec_type = GapsSpec
    traits = frozenset({"unsupervised"})
    default_loss, loss_trait = "masked_squared", "gaps"
    one_hot: OneHot

    @staticmethod
    def learners() -> tuple[Any, Any]:
        """The classes that fill missing values and that score anomalies."""
        from mgbdt_plugins.tasks.masked import anomalies, filler  # Slow to import.

        return filler.Filler, anomalies.Detector

    def read(self, y: Any) -> HostArray:
        return finite_cells(y)

    def columns(self, target: HostArray) -> HostArray:
        return self.one_hot.encode(target)

    def learn_profiles(self, profiles: list[Profile], is_flat: bool) -> None:
        self.scaling = Reconstruction.from_profiles(profiles, self.one_hot).scaling

    def state(self) -> State:
        return self.scaling.state()

    def restore(self, state: State) -> None:
        self.scaling = Reconstruction.from_state(state, self.one_hot).scaling
