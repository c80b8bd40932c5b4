"""A progress bar for long fits."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

from mgbdt.training.monitor import Callback, Epoch

QUIET_SECONDS = 2.0


@contextmanager
def progress_bar(verbose: bool | None) -> Iterator[list[Callback]]:
    """By default, show a bar only on a terminal or in a notebook, and only once a fit is slow."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if verbose is None else verbose):
        yield []
        return
    with tqdm(unit="epoch", delay=0 if verbose else QUIET_SECONDS, leave=bool(verbose)) as bar:
        parts: set[str] = set()

        def advance(epoch: Epoch) -> None:
            if epoch.n_parts == 1:
                bar.total = epoch.limit
            elif epoch.part not in parts:
                parts.add(epoch.part)
                bar.set_description(f"part {len(parts)}/{epoch.n_parts}", refresh=False)
            bar.set_postfix(epoch.losses, refresh=False)
            bar.update()

        yield [advance]
