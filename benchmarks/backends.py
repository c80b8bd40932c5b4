"""The backends side by side, at equal bins, depth and threads.

    python -m benchmarks.backends DATA_FOLDER [CASE ...] [--backends NAME ...] [--small]

Every run has a fresh process. "loss" is the last training loss, or for vector leaves the held-out
squared error. "added MB" is the peak less what the process held before the fit.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import mgbdt
from benchmarks import backends_runs as runs
from mgbdt.registry import find

SPAWN = get_context("spawn")


def run(label, function, *args):
    with ProcessPoolExecutor(1, SPAWN) as pool:
        result = pool.submit(function, *args).result()
    figures = "   ".join(f"{name} {value:<7.4g}" for name, value in result.items())
    print(f"  {label:<22}{figures}", flush=True)
    return result


def compare(results):
    others = {name: result["seconds"] for name, result in results.items() if name != "native"}
    if others and "native" in results:
        fastest = min(others, key=others.get)
        ratio = others[fastest] / results["native"]["seconds"]
        print(f"  native is {ratio:.1f} times as fast as {fastest}")


def yeast(args):
    """One Yeast fold, "paper", 16-16."""
    size = args.threads, 3 if args.small else None
    compare({name: run(name, runs.yeast, args.folder, name, *size) for name in args.backends})


def adult(args):
    """Adult, "paper", 128-128, the first 3 epochs."""
    size = args.threads, *adult_size(args)
    compare({name: run(name, runs.adult, args.folder, name, *size) for name in args.backends})


def adult_size(args):
    return (4, 1) if args.small else (128, 3)


def vector(args):
    """Vector leaves: 10,000 rows, 128 inputs, 128 outputs, against 50 rounds of the others."""
    size = args.threads, *((2000, 16, 10) if args.small else (10_000, 128, 50))
    results = {
        name: run(name, runs.vector_leaves, name, *size)
        for name in args.backends
        if name != "native" and find("backends", name).supports("vector_leaves")
    }
    goal = min(results.values(), key=lambda run: run["seconds"])["loss"] if results else None
    results["native"] = run("native", runs.vector_leaves, "native", *size, goal)
    if goal is not None and results["native"]["loss"] > goal:
        print(f"  native did not reach a held-out error of {goal:.4g}")
    else:
        compare(results)


def threads(args):
    """Native on Adult: two threads against one, beside the gain of two separate processes."""
    setting, size = (args.folder, "native"), adult_size(args)
    one = run("1 thread", runs.adult, *setting, 1, *size)["seconds"]
    two = run("2 threads", runs.adult, *setting, 2, *size)["seconds"]
    with SPAWN.Manager() as manager, ProcessPoolExecutor(2, SPAWN) as pool:
        barrier = manager.Barrier(2)
        both = [pool.submit(runs.adult, *setting, 1, *size, barrier) for _ in range(2)]
        pair = max(each.result()["seconds"] for each in both)
    gain, limit = one / two, 2 * one / pair
    print(f"  threads gain {gain:.2f} and processes {limit:.2f}: {gain / limit:.0%}")


def rows(args):
    """Native on 30,000 and 300,000 rows of 32 columns, "paper", 16-16, 5 epochs."""
    few, many = (
        run(f"{count:,} rows", runs.many_rows, "native", args.threads, count, 5)
        for count in ((3000, 30_000) if args.small else (30_000, 300_000))
    )
    ratios = ", ".join(f"{name} × {many[name] / few[name]:.1f}" for name in list(few)[:3])
    print(f"  {ratios}")


def accuracy(args):
    """Yeast, "paper", 16-16: mean accuracy over the folds."""
    size = args.threads, 3 if args.small else None, args.folds
    found = {
        name: run(name, runs.yeast_accuracy, args.folder, name, *size) for name in args.backends
    }
    if "native" in found:
        gap = max(abs(each["accuracy"] - found["native"]["accuracy"]) for each in found.values())
        print(f"  the largest gap to native is {gap:.3f}")


CASES = {case.__name__: case for case in (yeast, adult, vector, threads, rows, accuracy)}


def main():
    installed = mgbdt.available()["backends"]
    usual = [name for name in ("native", "xgboost", "lightgbm", "catboost") if name in installed]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder")
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--backends", nargs="+", default=usual, choices=installed)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--folds", type=int, default=runs.N_FOLDS, help="for the accuracy case")
    parser.add_argument(
        "--small", action="store_true", help="shrink each case, to see that it runs"
    )
    args = parser.parse_args()
    if unknown := set(args.cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(unknown)}")
    for name in args.cases or CASES:
        print(CASES[name].__doc__, "(shrunk)" * args.small, flush=True)
        CASES[name](args)


if __name__ == "__main__":
    main()
