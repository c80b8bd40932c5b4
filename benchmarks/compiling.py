"""How much longer a first default fit and prediction take than a second, in CPU seconds.

python -m benchmarks.compiling

It starts from an empty cache, and uses scikit-learn's wine data.
"""

import os
from tempfile import TemporaryDirectory
from time import process_time

from sklearn.datasets import load_wine

import mgbdt


def seconds(X, y):
    start = process_time()
    mgbdt.MGBDTClassifier(n_jobs=1, random_state=0).fit(X, y).predict(X)
    return process_time() - start


if __name__ == "__main__":
    with TemporaryDirectory() as empty:
        # Numba reads these when the first kernel imports it.
        os.environ |= {"NUMBA_CACHE_DIR": empty, "XDG_CACHE_HOME": empty}
        first, second = (seconds(*load_wine(return_X_y=True)) for _ in range(2))
    print(f"{first:.1f} s and then {second:.1f} s: {first - second:.1f} s of compilation")
