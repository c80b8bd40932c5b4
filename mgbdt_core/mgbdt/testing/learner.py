"""The promises that layers, inverse maps and strategies share, as they all learn by epochs."""

from collections.abc import Callable
from typing import Any

from mgbdt.runtime import Key, Rows
from mgbdt.testing.harness import require_close, require_matrix, through_file
from mgbdt.testing.shards import check_shards
from mgbdt.types import HostArray

N_ROWS, EPOCHS = 200, 10
ROWS, ALL = Rows(N_ROWS), slice(None)


def check_learner(
    name: str,
    build: Callable[[], Any],
    start: Callable[[Any, Rows, slice], None],
    advance: Callable[[Any, Rows, slice, Key], None],
    answer: Callable[[Any, slice], HostArray],
    width: int,
    on_shards: bool,
) -> tuple[Any, Any]:
    """Check that it is repeatable, resumable and the same on shards.

    `start` initialises what `build` gives, `advance` trains it for one epoch, and `answer` gives
    its outputs, each on a slice of the rows. Returns one that has only started, and a trained one.
    """

    def train(n_epochs: int, rows: Rows = ROWS, own: slice = ALL) -> Any:
        start(fresh := build(), rows, own)
        for epoch in range(n_epochs):
            advance(fresh, rows, own, Key(epoch))
        return fresh

    def outputs(of: Any) -> HostArray:
        return require_matrix(answer(of, ALL), (N_ROWS, width), f"The {name}'s outputs").copy()

    started = train(0)
    require_close(outputs(train(0)), outputs(started), "One key must give one starting point.", 0)
    learner, resumed = train(EPOCHS - 1), build()
    state, before = learner.state(), outputs(learner)
    advance(learner, ROWS, ALL, Key(EPOCHS))
    after = outputs(learner)
    require_close(answer(learner, slice(3, 5)), after[3:5], "Rows must not affect each other.")

    resumed.restore(through_file(state))
    require_close(outputs(resumed), before, f"A state must restore the {name} as it was.", 0)
    advance(resumed, ROWS, ALL, Key(EPOCHS))
    require_close(outputs(resumed), after, f"A restored {name} must go on learning alike.")
    if on_shards:
        check_shards(lambda rows, own: answer(train(3, rows, own), ALL), N_ROWS)
    return started, learner
