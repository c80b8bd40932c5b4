"""Keep slow results between runs. Delete `benchmarks/.cache` to measure everything again."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent / ".cache"


def cached(name, compute, afresh=False):
    path = FOLDER / f"{name}.json"
    if afresh or not path.exists():
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())
