"""Importing our classifier against `import sklearn.ensemble`, taking turns in fresh processes.

python -m benchmarks.importing
"""

import subprocess
import sys

REPEATS = 5
TIMER = "from time import perf_counter as now; start = now(); import {}; print(now() - start)"


def seconds(module):
    return float(subprocess.check_output([sys.executable, "-c", TIMER.format(module)]))


if __name__ == "__main__":
    runs = [
        (seconds("sklearn.ensemble"), seconds("mgbdt; mgbdt.MGBDTClassifier"))
        for _ in range(REPEATS)
    ]
    theirs, ours = map(min, zip(*runs, strict=True))
    print(f"sklearn.ensemble {theirs:.2f} s, mgbdt {ours:.2f} s: {ours / theirs:.2f} times as long")
