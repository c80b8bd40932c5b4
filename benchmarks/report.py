"""The time and size of the default model's report on 10,000 test rows, and its page in a browser.

python -m benchmarks.report DATA_FOLDER [--sets NAME ...] [--browser]

The other rows of each table, up to 20,000, train the model. Times are CPU seconds on one thread, in
one process, with the kernels loaded and matplotlib not yet imported for the first table. Reason
codes are for 100 rows, on their first call. `--browser` needs playwright and `chromium` on the
path. It opens each page 1,200 and 360 pixels wide, and counts requests for anything but the page,
messages in the console, images that fail and pixels of overflow.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import mgbdt
from benchmarks import datasets

SETS = ["credit_card_default", "be_mtpl_counts", "california_housing", "dry_bean"]
N_TEST, MOST_TRAIN = 10_000, 20_000
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
FAULTS = """[
    [...document.images].filter(image => !image.naturalWidth).length,
    document.documentElement.scrollWidth - innerWidth,
]"""


def timed(function, *args):
    began = time.process_time()
    return function(*args), time.process_time() - began


def measure(folder, name, path):
    entry, (X, y) = datasets.index(folder)[name], datasets.load(folder, name)
    settings = {"n_jobs": 1, "random_state": 0}
    if entry.get("exposure"):
        X = X.assign(exposure=datasets.read(folder, name)["exposure"])
        settings |= {"exposure": "exposure", "loss": "poisson"}
    is_number = entry["task"] == "regression"
    kind = mgbdt.MGBDTRegressor if is_number else mgbdt.MGBDTClassifier
    rows = X.sample(frac=1, random_state=0).index
    test, train = rows[:N_TEST], rows[N_TEST:][:MOST_TRAIN]
    kind(**settings, epochs=1).fit(X.loc[train[:500]], y[train[:500]])  # Load the kernels.
    model, fit = timed(kind(**settings).fit, X.loc[train], y[train])
    summary, figures = timed(model.summary, X.loc[test], y[test])
    page = timed(summary.to_html, path)[1]
    adverse = "high" if is_number else model.classes_[-1]
    reasons = timed(model.reason_codes, X.loc[test[:100]], adverse)[1]
    times = " | ".join(f"{each:.1f}" for each in (fit, figures, page, reasons))
    print(f"| {name} | {len(train):,} | {times} | {path.stat().st_size / 1e6:.2f} |", flush=True)


def browse(paths):
    from playwright.sync_api import sync_playwright

    print("| page | width | requests | console | broken images | overflow |")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        for path in paths:
            for width in (1200, 360):
                tab = browser.new_page(viewport={"width": width, "height": 900})
                requests, messages = [], []
                tab.on("request", lambda request, seen=requests: seen.append(request.url))
                for event in ("console", "pageerror"):
                    tab.on(event, lambda message, seen=messages: seen.append(message))
                tab.goto(path.as_uri())
                others = [url for url in requests if not url.startswith(("data:", path.as_uri()))]
                found = path.stem, width, len(others), len(messages), *tab.evaluate(FAULTS)
                print("|", " | ".join(map(str, found)), "|")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--browser", action="store_true")
    options = parser.parse_args()
    print("| table | training rows | fit | summary(X, y) | to_html | reason codes | MB |")
    with tempfile.TemporaryDirectory() as pages:
        paths = [Path(pages, f"{name}.html") for name in options.sets]
        for name, path in zip(options.sets, paths, strict=True):
            measure(options.folder, name, path)
        if options.browser:
            browse(paths)


if __name__ == "__main__":
    main()
