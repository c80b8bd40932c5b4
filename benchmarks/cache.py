"""Keep slow results between runs. Delete `benchmarks/.cache` to measure everything again."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent / ".cache"


def cached(name, compute):
    path = FOLDER / f"{name}.json"
    if not path.exists():
        result = compute()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(result))
    return json.loads(path.read_text())
