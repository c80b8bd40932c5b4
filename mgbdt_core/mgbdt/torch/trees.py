"""The trees of a `TreeLayer`, and how they learn from gradients. This part is plain NumPy."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mgbdt.errors import DivergenceError
from mgbdt.forest import Forest
from mgbdt.interfaces import Booster
from mgbdt.runtime import Key, Rows
from mgbdt.specs import Growth
from mgbdt.storage import checked_array
from mgbdt.torch.cache import OutputCache
from mgbdt.torch.gradients import descent, join_batches
from mgbdt.types import HostArray, State

_FIRST_STRIDE = 0.5
_HEAD_START = 16
"""The first step has this many times the rounds. The layers above soon scale it up to fit the
whole target, and a few trees scaled up are a poor model to build on."""
_OVERSHOOT = 2
"""A step of this many Newton steps leaves a quadratic loss no better than before."""
_ADAPTATION = 0.5
"""The stride changes by at most e to this power in one step."""
_LEAST_STRIDE = 0.05
"""As a share of the outputs' spread. Without it, a step for each batch would come to a halt."""
_KEPT_SLOPE = 0.4
"""The share of their slope that trees keep once a layer below has moved their inputs."""
_NUDGE = 0.4
"""How far inputs are moved to measure slopes, in standard deviations."""
_SPREAD_ROWS = 2000


class Batch(NamedTuple):
    """The rows of one forward pass, and what the backward pass said of them."""

    inputs: HostArray
    outputs: HostArray
    is_new: HostArray
    """The rows that the cache lacks, and should take."""
    moves: bool
    """Whether a layer below is learning, so that these inputs won't come again."""
    gradient: HostArray


class GradientTrees:
    """A booster that needs only the gradient of the loss at its outputs."""

    def __init__(
        self, growth: Growth, n_inputs: int, n_outputs: int, signs: Sequence[int], seed: int
    ) -> None:
        self.booster = Booster(growth, n_inputs, n_outputs, signs=signs)
        self.cache, self.signs, self.seed = OutputCache(self.booster), list(signs), seed
        self.batches: list[Batch] = []
        self.n_steps, self.spread = 0, np.zeros(n_inputs, np.float32)
        self.stride = np.full(n_outputs, _FIRST_STRIDE, np.float32)
        """For each output, in its own units, how far a typical row is from its best value."""
        self.latest: Forest = self.booster.forest
        self.slope = np.zeros(n_outputs, np.float32)
        """How steeply the loss fell along each output of the latest trees, as they were grown."""
        self._inputs = self.cache.inputs

    def step(self) -> None:
        """Grow trees from the batches, and forget those."""
        batches, self.batches = self.batches, []
        *columns, moves, gradients = zip(*batches, strict=True)
        inputs, outputs, is_new = map(np.concatenate, columns)
        if not all(np.isfinite(gradient).all() for gradient in gradients):
            raise DivergenceError(
                "A TreeLayer's gradient is NaN or infinite, so it grew no trees. Look for missing "
                "targets, and for missing values that reach other layers."
            )
        gradient, key = join_batches(list(gradients)), Key(self.seed).child(self.n_steps)
        if not self.n_steps and not gradient.any():  # Weights of zero above would never move.
            gradient = Rows(len(inputs)).normal(key.child("start"), outputs.shape[1])
        # Rows without a gradient are padding, or were lost in pooling.
        heard = slice(None) if gradient.all() else gradient.any(axis=1)
        rows, gradient = inputs[heard], gradient[heard]
        if not len(rows):
            return
        if self.n_steps:
            goal = self._goal(any(moves))
            taken = self._share_taken(rows, gradient, goal)
            if self.n_steps == 1 and (taken > _OVERSHOOT).any():
                self._shrink_first_step(1 / np.maximum(taken, 1))
                return
            stride = self.stride * np.exp(_ADAPTATION * np.clip(1 - taken / goal, -1, 1))
            self.stride = np.maximum(stride, _LEAST_STRIDE * _spread(outputs[heard]))
        self._grow(rows, gradient, key)
        self.cache.advance(inputs, outputs, is_new)

    def input_gradient(self, inputs: HostArray, gradient: HostArray, key: Key) -> HostArray:
        """A random estimate of the gradient through the trees, with their steps smoothed out.

        All of a row's inputs are nudged at once, one way and then the other.
        """
        if not self.n_steps and (inputs == inputs[:1]).all():
            # Trees below still give constants, which have no slope. A random map gets them going.
            back = Rows(gradient.shape[1]).normal(Key(self.seed).child("back"), inputs.shape[1])
            return np.asarray(gradient @ back)
        signs = np.sign(Rows(len(inputs)).normal(key, inputs.shape[1]))
        nudge = np.where(np.isfinite(inputs), signs * (_NUDGE * self.spread), 0)
        both = self.booster.predict(np.concatenate([inputs + nudge, inputs - nudge]))
        rise = (np.subtract(*np.split(both, 2)) * gradient).sum(axis=1, keepdims=True)
        slopes: HostArray = np.divide(rise, 2 * nudge, out=np.zeros_like(nudge), where=nudge != 0)
        return slopes

    def state(self) -> State:
        """All that predictions and further training depend on. It holds no row."""
        names = "signs", "seed", "n_steps", "spread", "stride", "latest", "slope"
        return {"forest": self.booster.forest} | {name: getattr(self, name) for name in names}

    @classmethod
    def restored(cls, growth: Growth, state: State) -> "GradientTrees":
        """The trees of a `state`. It may come from a file, so `ValueError` says it doesn't fit."""
        forest, latest = state["forest"], state["latest"]
        trees = cls(growth, forest.n_inputs, forest.n_outputs, state["signs"], int(state["seed"]))
        trees.booster.restore({"forests": [forest]})
        trees.spread = checked_array(state["spread"], (forest.n_inputs,))
        trees.n_steps, trees.latest = int(state["n_steps"]), latest
        trees.stride = checked_array(state["stride"], (forest.n_outputs,))
        trees.slope = checked_array(state["slope"], (forest.n_outputs,))
        if (latest.n_inputs, latest.n_outputs) != (forest.n_inputs, forest.n_outputs):
            raise ValueError("its forests have different widths")
        if not (trees.stride > 0).all():
            raise ValueError("its step size is out of range")
        return trees

    def __reduce__(self) -> tuple[Any, ...]:
        # A copy takes neither the training rows nor a library's binned data.
        return self.restored, (self.booster.growth, self.state())

    def _goal(self, inputs_move: bool) -> float:
        """The share of a Newton step that the learning rate asked of the latest trees."""
        left = (1 - min(self.booster.growth.learning_rate, 1)) ** self._rounds(self.n_steps - 1)
        return 1 - left * (_KEPT_SLOPE if inputs_move else 1)

    def _share_taken(self, inputs: HostArray, gradient: HostArray, default: float) -> HostArray:
        """A full Newton step would have left the loss flat along the latest trees."""
        fall, unknown = self.slope - self._slope(inputs, gradient), self.slope <= 0
        return np.where(unknown, default, fall / np.where(unknown, 1, self.slope))

    def _shrink_first_step(self, factor: HostArray) -> None:
        """The first stride is a guess, and later trees couldn't cleanly undo one far too long."""
        self.latest = self.latest.scaled(factor)
        self.booster.restore({"forests": [self.latest]})
        self.cache = OutputCache(self.booster)
        self.stride, self.slope = self.stride * factor, self.slope * factor

    def _grow(self, inputs: HostArray, gradient: HostArray, key: Key) -> None:
        if not np.array_equal(inputs.view(np.uint32), self._inputs.view(np.uint32)):
            self._inputs, self.spread = inputs, _spread(inputs)  # The same array keeps its bins.
        steps, weights = descent(gradient)
        rows, rounds = Rows(len(inputs)), self._rounds(self.n_steps)
        self.booster.grow(self._inputs, steps, rows, weights, key, rounds, self.stride)
        self.latest, self.n_steps = self.booster.state()["forests"][-1], self.n_steps + 1
        self.slope = self._slope(inputs, gradient)

    def _rounds(self, step: int) -> int:
        return self.booster.growth.rounds * (1 if step else _HEAD_START)

    def _slope(self, inputs: HostArray, gradient: HostArray) -> HostArray:
        moves = np.zeros_like(gradient)
        self.latest.accumulate(inputs, moves)
        return np.asarray(np.einsum("ij,ij->j", moves, gradient) / -len(inputs))


def _spread(values: HostArray) -> HostArray:
    """The standard deviation of each column's finite values, in a sample of the rows."""
    sample = np.array(values[:: 1 + len(values) // _SPREAD_ROWS].T, np.float64, order="C")
    counted = np.isfinite(sample)
    sample[~counted] = 0
    counted[~counted.any(axis=1)] = True
    spread: HostArray = sample.std(axis=1, where=counted).astype(np.float32)
    return spread
