"""`CensoredTrees`: corrected ensembles, and the distribution around their estimates."""

from dataclasses import dataclass
from typing import Self

from mgbdt.censored.distribution import LocationScale
from mgbdt.censored.regressor import CensoredSettings
from mgbdt.convex.solving import Solution
from mgbdt.estimators.scaled import ScaledRows
from mgbdt.runtime import Key
from mgbdt.specs import RegularizerSpec
from mgbdt.types import HostArray, State
from mgbdt_plugins.regularizers.censored_trees.calibration import Calibration, calibrate
from mgbdt_plugins.regularizers.censored_trees.location import Location
from mgbdt_plugins.regularizers.censored_trees.recipes import choose_recipe


@dataclass(frozen=True, eq=False)
class CensoredTrees:
    """Implements `mgbdt.censored.model.CorrectedTrees`."""

    location: Location
    calibration: Calibration
    solution: Solution | None

    @classmethod
    def fit(
        cls,
        tobit: RegularizerSpec,
        settings: CensoredSettings,
        rows: ScaledRows,
        bounds: HostArray,
        is_exact: HostArray,
        key: Key,
    ) -> tuple[Self, HostArray, LocationScale]:
        """The model, the numbers of the rows that were held out, and their distributions."""
        recipe = choose_recipe(tobit, settings, rows, bounds, is_exact, key.child("labels"))
        location, solution = recipe.fit(key.child("trees"))
        calibration, checked, unseen = calibrate(recipe, location, bounds, rows.folds, key)
        return cls(location, calibration, solution), checked, unseen

    def __call__(self, inputs: HostArray) -> LocationScale:
        return self.calibration(inputs, self.location(inputs))

    def state(self) -> State:
        return {name: part and part.state() for name, part in vars(self).items()}

    @classmethod
    def from_state(cls, state: State, n_inputs: int) -> Self:
        location = Location.from_state(state["location"], n_inputs)
        n_estimates = 1 + len(location.ensembles)
        calibration = Calibration.from_state(state["calibration"], n_inputs, n_estimates)
        solution = state["solution"] and Solution.from_state(state["solution"])
        return cls(location, calibration, solution)
