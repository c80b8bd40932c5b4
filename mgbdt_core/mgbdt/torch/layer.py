"""`TreeLayer`: the module, and its place in autograd."""

import io
import json
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from mgbdt.errors import DataError, ModelFileError, SpecError
from mgbdt.forest import Forest
from mgbdt.registry import default
from mgbdt.runtime import Key, thread_budget
from mgbdt.specs import BackendSpec, Growth
from mgbdt.storage.state import pack, unpack
from mgbdt.torch.trees import Batch, GradientTrees
from mgbdt.training.resolve import check_growth
from mgbdt.types import HostArray

_STATE_FORMAT = 1
_GROWTH = {"rounds": 3, "max_depth": 6, "l2": 10.0, "row_fraction": 0.8, "column_fraction": 0.6}
_IF_SUPPORTED: dict[str, dict[str, Any]] = {
    "vector_leaves": {"outputs_per_tree": "all"},
    "split_noise": {"split_noise": 0.3},
}


class TreeLayer(torch.nn.Module):
    """Boosted trees that map `(..., in_features)` to `(..., out_features)`.

    In training mode it keeps each batch that a backward pass reaches, and `step()` grows trees
    from those. Its outputs start at zero, and `torch.manual_seed` decides its randomness.

    Parameters
    ----------
    in_features, out_features : int
        The sizes of the last dimension. Leading dimensions share the trees.
    skip : bool, default=False
        Add the inputs to the outputs, so that the layer starts as the identity.
    monotone_constraints : list or dict, optional
        A sign for each input, or a dict of them by position: every output never falls as the
        input grows (1), never rises (-1), or is free (0).
    backend : str or dict, optional
        What grows the trees. The default is mgbdt's own engine.
    **growth
        Any setting of `mgbdt.specs.Growth`. The defaults here are `rounds=3`,
        `learning_rate=0.1`, `max_depth=6`, `l2=10`, `row_fraction=0.8` and `column_fraction=0.6`,
        and where the backend has them, `outputs_per_tree="all"` and `split_noise=0.3`. The first
        step has 16 times the rounds.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        skip: bool = False,
        monotone_constraints: Sequence[int] | Mapping[int, int] | None = None,
        backend: Any = None,
        **growth: Any,
    ) -> None:
        super().__init__()
        if min(in_features, out_features) < 1:
            raise SpecError("A TreeLayer needs in_features and out_features of at least 1.")
        signs = _read_signs(monotone_constraints, in_features)
        if skip and in_features != out_features:
            raise SpecError(f"skip=True needs equal widths, not {in_features} and {out_features}.")
        if skip and -1 in signs:
            raise SpecError("skip=True adds the inputs, which would break a constraint of -1.")
        self.in_features, self.out_features, self.skip = in_features, out_features, skip
        settings = _read_growth(backend, growth)
        self._trees = GradientTrees(settings, in_features, out_features, signs, _draw_seed())
        # It makes autograd visit a first layer, and lets requires_grad_(False) freeze the trees.
        self.anchor = torch.nn.Parameter(torch.empty(0))

    @property
    def forest(self) -> Forest:
        """The trees so far, which predict without PyTorch. They leave out the skip path."""
        return self._trees.booster.forest

    @torch.compiler.disable  # type: ignore[untyped-decorator]
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        """The sum of the trees, in the inputs' floating-point type. NaN is a missing value."""
        if not isinstance(inputs, torch.Tensor):
            raise TypeError(f"A TreeLayer takes a tensor, not a {type(inputs).__name__}.")
        if torch.jit.is_tracing() or torch.compiler.is_exporting():
            raise RuntimeError(
                "A TreeLayer can't be traced or exported, as its trees run outside PyTorch. "
                "Save the network's state_dict, or use the layer's forest."
            )
        if inputs.device.type != "cpu":
            raise DataError(
                f"A TreeLayer runs on the CPU, and got a tensor on {inputs.device.type!r}. "
                "Call it as layer(inputs.cpu()).to(inputs.device)."
            )
        if inputs.shape[-1:] != (self.in_features,):
            raise DataError(
                f"This TreeLayer has in_features={self.in_features}, which must be the last "
                f"dimension, but got the shape {tuple(inputs.shape)}."
            )
        trees, rows = self._trees, _as_rows(inputs)
        with thread_budget(torch.get_num_threads()):
            if inputs.requires_grad:
                found = trees.booster.predict(rows), np.zeros(len(rows), bool)
            else:
                found = trees.cache.predict(rows)
        anchor = self.anchor if self.training else self.anchor.detach()
        outputs = _Learn.apply(anchor, trees, rows, *found, inputs.requires_grad)
        if inputs.requires_grad:
            outputs = _PassDown.apply(outputs, inputs, trees, rows)
        dtype = inputs.dtype if inputs.is_floating_point() else torch.float32
        outputs = outputs.reshape(*inputs.shape[:-1], self.out_features).to(dtype)
        return inputs + outputs if self.skip else outputs

    def step(self) -> None:
        """Grow trees from the batches since the last step. Call it once in each epoch."""
        if not self._trees.batches:
            raise RuntimeError(
                "TreeLayer.step() has had no gradient since the last step. Run the layer in "
                "training mode, unfrozen and outside no_grad, and call loss.backward() first."
            )
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            raise RuntimeError(
                "A TreeLayer can't train under torch.distributed: each process would grow trees "
                "of its own."
            )
        with thread_budget(torch.get_num_threads()):
            self._trees.step()

    def get_extra_state(self) -> torch.Tensor:
        """The trees as one tensor of bytes, for `state_dict`."""
        arrays: list[HostArray] = []
        header = json.dumps({"format": _STATE_FORMAT, **pack(self._trees.state(), arrays)})
        np.savez(file := io.BytesIO(), *arrays, header=header.encode())
        return torch.frombuffer(bytearray(file.getvalue()), dtype=torch.uint8)

    def set_extra_state(self, state: torch.Tensor) -> None:
        """Take over the trees of a `state_dict`, and drop any batches that await a step."""
        try:
            with np.load(io.BytesIO(state.cpu().numpy().tobytes())) as file:
                header = json.loads(file["header"].item())
                if header.pop("format") != _STATE_FORMAT:
                    raise ValueError("it needs a later release of mgbdt")
                contents = unpack(header, lambda at: file[f"arr_{at}"].tobytes())
            trees = GradientTrees.restored(self._trees.booster.growth, contents)
        except Exception as error:
            raise ModelFileError(f"Can't load a TreeLayer's state: {error}") from error
        widths = trees.booster.n_inputs, trees.booster.n_outputs
        if widths != (self.in_features, self.out_features) or trees.signs != self._trees.signs:
            raise ModelFileError(
                f"That state is of a TreeLayer{widths} with the monotone_constraints "
                f"{trees.signs or None}, and doesn't fit this one."
            )
        self._trees = trees

    def extra_repr(self) -> str:
        """What `print` shows."""
        return f"{self.in_features}, {self.out_features}, steps={self._trees.n_steps}"


class _Learn(torch.autograd.Function):
    """Gives the trees' outputs, and keeps the batch when a backward pass reaches the parameters."""

    @staticmethod
    def forward(ctx: Any, _: torch.Tensor, trees: GradientTrees, *seen: Any) -> Any:
        ctx.trees, ctx.latest, ctx.seen, ctx.batch = trees, trees.latest, seen, None
        return torch.tensor(seen[1])

    @staticmethod
    def backward(ctx: Any, above: torch.Tensor) -> tuple[None, ...]:
        if ctx.latest is not ctx.trees.latest:
            raise RuntimeError("TreeLayer.step() came between a forward pass and its backward.")
        if ctx.batch is not None:  # A second loss on the same outputs.
            np.add(ctx.batch.gradient, _as_rows(above), out=ctx.batch.gradient)
        elif len(above):
            ctx.batch = Batch._make([*ctx.seen, _as_rows(above)])
            ctx.trees.batches.append(ctx.batch)
        return (None,) * 6


class _PassDown(torch.autograd.Function):
    """Leaves the outputs as they are, and gives the inputs a gradient."""

    @staticmethod
    def forward(ctx: Any, outputs: Any, inputs: Any, trees: GradientTrees, rows: HostArray) -> Any:
        ctx.trees, ctx.rows, ctx.shape = trees, rows, inputs.shape
        return outputs.clone()

    @staticmethod
    @torch.autograd.function.once_differentiable  # type: ignore[untyped-decorator]
    def backward(ctx: Any, above: torch.Tensor) -> tuple[Any, ...]:
        with thread_budget(torch.get_num_threads()):
            slopes = ctx.trees.input_gradient(ctx.rows, _as_rows(above), Key(_draw_seed()))
        return above, torch.from_numpy(slopes).reshape(ctx.shape), None, None


def _as_rows(tensor: torch.Tensor) -> HostArray:
    """A float32 copy, with the leading dimensions joined."""
    return np.array(tensor.detach().float().numpy(), order="C").reshape(-1, tensor.shape[-1])


def _draw_seed() -> int:
    return int(torch.randint(2**62, (), device="cpu"))


def _read_growth(backend: Any, given: dict[str, Any]) -> Growth:
    spec = BackendSpec.parse(backend or default("backend"))
    settings: dict[str, Any] = {"backend": spec, **_GROWTH}
    for trait, setting in _IF_SUPPORTED.items():
        if spec.implementation.supports(trait):
            settings |= setting
    growth = Growth.parse(settings | given)
    check_growth(growth)
    return growth


def _read_signs(given: Any, n_inputs: int) -> list[int]:
    """A sign for each input, or none if nothing is constrained."""
    if isinstance(given, Mapping) and given.keys() <= set(range(n_inputs)):
        given = [given.get(position, 0) for position in range(n_inputs)]
    if given is None:
        return []
    if np.shape(given) != (n_inputs,) or not np.isin(given, (-1, 0, 1)).all():
        raise SpecError(
            f"monotone_constraints needs a sign of 1, -1 or 0 for each of the {n_inputs} inputs, "
            f"or a dict of signs by position, not {given!r}."
        )
    return [int(sign) for sign in given] if any(given) else []
