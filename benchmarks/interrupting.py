"""How long Ctrl-C takes to be answered during a large fit.

python -m benchmarks.interrupting
"""

import signal
from itertools import pairwise
from time import perf_counter

import numpy as np

import mgbdt
from mgbdt.runtime.threads import INTERRUPT_SECONDS

ROWS, COLUMNS = 300_000, 30


def longest_deafness(work):
    """The longest stretch of `work` in which Python could not have handled a signal."""
    heard = [perf_counter()]
    signal.signal(signal.SIGALRM, lambda *_: heard.append(perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    work()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return max(later - earlier for earlier, later in pairwise([*heard, perf_counter()]))


def answer_time(work, after):
    """Press Ctrl-C after some seconds, and time the answer."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    pressed = perf_counter() + after
    signal.setitimer(signal.ITIMER_REAL, after)
    try:
        work()
    except KeyboardInterrupt:
        return perf_counter() - pressed
    raise RuntimeError("The fit ended before Ctrl-C.")


if __name__ == "__main__":
    X = np.random.default_rng(0).normal(size=(ROWS, COLUMNS))
    y = np.sin(X).sum(axis=1)
    for preset in ("auto", "fast", "residual", "paper"):
        model = mgbdt.MGBDTRegressor(preset, epochs=1, cv=2)
        model.fit(X[:2000], y[:2000])  # Compiles or loads the kernels.
        deaf = longest_deafness(lambda model=model: model.fit(X, y))
        answer = answer_time(lambda model=model: model.set_params(epochs=50).fit(X, y), after=2)
        print(f"{preset}: deaf for at most {deaf:.2f} s; one press answered in {answer:.2f} s")
    print(f"An answer also waits up to {INTERRUPT_SECONDS} s for other threads.")
