"""Loss with twenty added columns of noise, over that of the clean table.

python -m benchmarks.noise DATA_FOLDER [SET ...] [--preset auto] [--seed 0] [--kinds ids text]

The added columns are five each of categories, IDs, dates and text.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.suite import ours, protocol

SETS = ["adult", "california_housing", "credit_scoring", "phoneme", "seoul_bike"]
WORDS = np.array([f"word{number}" for number in range(2000)])
KINDS = {
    "categories": lambda random, n, at: random.integers(3 * 4**at, size=n).astype(str) + "x",
    "ids": lambda random, n, at: [random.bytes(8).hex() for _ in range(n)],
    "dates": lambda random, n, at: (16 * 10**8 + random.integers(10**8, size=n)).astype("M8[s]"),
    "text": lambda random, n, at: list(map(" ".join, WORDS[random.zipf(1.3, (n, 12)) % 2000])),
}


def with_noise(X, kinds, random):
    made = {
        f"noise {kind} {at}": KINDS[kind](random, len(X), at) for kind in kinds for at in range(5)
    }
    made |= {name: pd.Categorical(made[name]) for name in made if "categories" in name}
    return X.assign(**made)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("sets", nargs="*", default=SETS)
    parser.add_argument("--preset", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--kinds", nargs="+", default=list(KINDS), choices=list(KINDS))
    arguments = parser.parse_args()
    ratios = []
    for name in arguments.sets:
        clean, random = (
            protocol.split(arguments.folder, name, arguments.seed),
            np.random.default_rng(0),
        )
        noisy = replace(
            clean,
            X_train=with_noise(clean.X_train, arguments.kinds, random),
            X_test=with_noise(clean.X_test, arguments.kinds, random),
        )
        losses = [
            each.loss(ours.preset(each, 1, preset=arguments.preset)) for each in (noisy, clean)
        ]
        ratios.append(losses[0] / losses[1])
        print(f"{name:24}{ratios[-1]:.3f}", flush=True)
    print(f"{'geometric mean':24}{gmean(ratios):.3f}")


if __name__ == "__main__":
    main()
