"""A progress bar for long fits."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from statistics import fmean

from tqdm import tqdm

from mgbdt.training.monitor import Callback, Epoch

QUIET_SECONDS = 2.0
_FORMAT = "{percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}"


@contextmanager
def progress_bar(verbose: bool | None) -> Iterator[list[Callback]]:
    """By default, show a bar only on a terminal or in a notebook, and only once a fit is slow."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if verbose is None else verbose):
        yield []
        return
    delay = 0 if verbose else QUIET_SECONDS
    options = {"bar_format": _FORMAT, "smoothing": 0, "miniters": 0, "leave": bool(verbose)}
    with tqdm(total=1, delay=delay, **options) as bar:  # type: ignore[call-overload]
        shares = ShareDone()

        def advance(epoch: Epoch) -> None:
            bar.set_postfix(epoch.losses, refresh=False)
            bar.update(shares.after(epoch) - bar.n)

        yield [advance]


class ShareDone:
    """Estimates the share of a fit that is done, though its chains may stop early."""

    def __init__(self) -> None:
        self._shares: dict[str, float] = {}
        self._lengths: list[int] = []

    def after(self, epoch: Epoch) -> float:
        """A running chain should last as long as those that have ended, or its patience more."""
        expected: float = epoch.limit
        if (patience := epoch.network.spec.patience) and "valid" in epoch.losses:
            usual = fmean(self._lengths or [4 * patience])
            expected = min(max(usual, epoch.number + patience), epoch.limit)
        if epoch.is_last:
            self._lengths.append(epoch.number)
        share = 1 if epoch.is_last else epoch.number / expected
        self._shares[epoch.part] = max(share, self._shares.get(epoch.part, 0))
        return sum(self._shares.values()) / epoch.n_parts
