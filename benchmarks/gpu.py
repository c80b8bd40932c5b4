"""Check and time the cuda backend on a real GPU: python -m benchmarks.gpu DATA_FOLDER

Needs pytest, pandas, CuPy, Py-Boost and CUDA's compute-sanitizer. Exits with 1 if anything fails.

`--parts` runs only some of these:

- checks: the tests pass on the card, and the kernels pass memcheck and racecheck.
- adult: the paper's 128-128 model takes under 20 s for 40 epochs, within .002 of CPU accuracy.
- presets: the other presets' accuracy on Adult is within .002 of the CPU's.
- wide: on a million rows with 128 inputs and outputs, it reaches an error twice as fast as
  Py-Boost.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import joblib
from sklearn.base import clone

import mgbdt
from benchmarks import datasets, gpu_wide
from mgbdt_backends.cuda import CudaBackend, CudaSpec

TESTS = Path(__file__).parents[1] / "tests" / "cuda"
KERNEL_TESTS = [TESTS / "test_growing.py", TESTS / "test_device.py"]
PAPER = {"hidden": (128, 128), "epochs": 40, "learning_rate": 0.3, "head_rate": 0.03}


def run_tests(paths, tool=None):
    """Whether the tests pass on the GPU, and the output to show."""
    command = [sys.executable, "-m", "pytest", "-q", "-m", "cuda", *paths]
    environment = {**os.environ, "MGBDT_REAL_GPU": "1"}
    if tool:
        # CuPy probes the driver with calls that may fail, and raises for those that matter.
        options = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]
        command = ["compute-sanitizer", *options, *command]
        environment["MGBDT_EXACT_ALLOCATIONS"] = "1"
    if tool == "racecheck":  # It is far slower, and more seeds or rows run no other code.
        command += ["-k", "test_device or any_settings and 1 or shared_among_blocks and 101"]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    lines = (done.stdout + done.stderr).strip().splitlines()
    passed = done.returncode == 0
    return passed, "\n".join(lines[-1 - bool(tool) :] if passed else lines[-60:])


def checks(_):
    runs = {
        "Conformance, whole fits and the native engine's trees": ([TESTS], None),
        "memcheck": (KERNEL_TESTS, "memcheck"),
        "racecheck": (KERNEL_TESTS, "racecheck"),
    }
    with ThreadPoolExecutor() as pool:
        results = list(pool.map(lambda run: run_tests(*run), runs.values()))
    for name, (passed, output) in zip(runs, results, strict=True):
        print(f"{name}: {'passed' if passed else 'FAILED'}\n{output}")
    return all(passed for passed, _ in results)


def on_adult(folder, preset, **settings):
    """The GPU's seconds, and how far its accuracy is from the CPU's."""
    X_train, X_test, y_train, y_test = datasets.adult(folder)
    seconds, accuracy = {}, {}
    for backend in ("cuda", "native"):
        model = mgbdt.MGBDTClassifier(preset, backend=backend, random_state=0, **settings)
        clone(model).set_params(epochs=1).fit(X_train, y_train)  # Compile.
        start = time.perf_counter()
        model.fit(X_train, y_train)
        seconds[backend] = time.perf_counter() - start
        accuracy[backend] = model.score(X_test, y_test)
        print(f"{preset}, {backend}: {seconds[backend]:.1f} s, score {accuracy[backend]:.4f}")
    return seconds["cuda"], abs(accuracy["cuda"] - accuracy["native"])


def adult(folder):
    seconds, gap = on_adult(folder, "paper", **PAPER)
    return seconds < 20 and gap <= 0.002


def presets(folder):
    return max(on_adult(folder, preset)[1] for preset in ("auto", "fast", "residual")) <= 0.002


PARTS = {"checks": checks, "adult": adult, "presets": presets, "wide": lambda _: gpu_wide.compare()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds adult.csv.gz and index.json")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    sys.stdout.reconfigure(line_buffering=True)
    print(f"{CudaBackend(CudaSpec()).device.gpu.name}, and {joblib.cpu_count()} CPU cores")
    start = time.perf_counter()
    failed = [part for part in arguments.parts if not PARTS[part](arguments.folder)]
    print(f"All this took {time.perf_counter() - start:.0f} s.")
    sys.exit(f"Missed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
