"""The built-in presets."""

from typing import Any, Literal

from mgbdt.interfaces import Preset, PresetContext
from mgbdt.registry import hookimpl
from mgbdt.registry.hooks import Register
from mgbdt.specs import PresetSpec
from mgbdt_plugins.presets import chains, hybrids, sharded
from mgbdt_plugins.presets.additive import Additive
from mgbdt_plugins.presets.trees import Trees


class ShardedSpec(PresetSpec):
    """What "auto" and "fast" become on a Dask collection: one stack of tree layers."""

    kind: Literal["sharded"] = "sharded"


class Sharded(Preset[ShardedSpec]):
    spec_type = ShardedSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        return sharded.sharded(context)


class AutoSpec(PresetSpec):
    """The default: bagged tree and dense branches under a head."""

    kind: Literal["auto"] = "auto"


class Auto(Preset[AutoSpec]):
    spec_type = AutoSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        return hybrids.auto(context)

    def for_shards(self) -> PresetSpec:
        return ShardedSpec()


class BestSpec(PresetSpec):
    """The lowest loss, in several times the time: more folds and more branches."""

    kind: Literal["best"] = "best"


class Best(Preset[BestSpec]):
    spec_type = BestSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        return hybrids.best(context)

    def for_shards(self) -> PresetSpec:
        return ShardedSpec()


class FastSpec(PresetSpec):
    """A tree branch and a dense branch, trained on one fold and then on all rows."""

    kind: Literal["fast"] = "fast"


class Fast(Preset[FastSpec]):
    spec_type = FastSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        return hybrids.fast(context)

    def for_shards(self) -> PresetSpec:
        return ShardedSpec()


class ResidualSpec(PresetSpec):
    """A tree layer, residual tree layers and a linear head, trained by gradients."""

    kind: Literal["residual"] = "residual"


class Residual(Preset[ResidualSpec]):
    spec_type = ResidualSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        return chains.residual(context)


class PaperSpec(PresetSpec):
    """The multi-layered GBDT of Feng et al. (2018), as published."""

    kind: Literal["paper"] = "paper"


class Paper(Preset[PaperSpec]):
    spec_type = PaperSpec

    def model(self, context: PresetContext) -> dict[str, Any]:
        return chains.paper(context)


@hookimpl
def register_presets(register: Register) -> None:
    for preset in (Additive, Auto, Best, Fast, Paper, Residual, Sharded, Trees):
        register(preset)
