"""The inverse of a layer that stays close to the identity, such as a residual one."""

from typing import Any, Literal

from mgbdt.errors import SpecError
from mgbdt.interfaces import InverseMap, Layer, Site
from mgbdt.runtime import Key, Rows
from mgbdt.specs import InverseSpec
from mgbdt.types import Array


class IdentityInverseSpec(InverseSpec):
    """Passes targets down unchanged. The layer's widths must be equal."""

    kind: Literal["identity"] = "identity"


class IdentityInverse(InverseMap[IdentityInverseSpec]):
    spec_type = IdentityInverseSpec
    traits = frozenset({"shards"})

    def __init__(self, spec: IdentityInverseSpec, site: Site) -> None:
        if site.n_inputs != site.n_outputs:
            raise SpecError(
                f"The identity inverse needs equal widths, but its layer maps {site.n_inputs} "
                f"inputs to {site.n_outputs} outputs. Use the 'trees' or 'ridge' inverse."
            )
        super().__init__(spec, site)

    def update(self, layer: Layer[Any], inputs: Array, rows: Rows, key: Key) -> None:
        pass

    def invert(self, outputs: Array) -> Array:
        return outputs
