from pathlib import Path

import numpy as np


def test_a_configs_constraints_hold(shell):
    x = np.linspace(0, 9, 200)
    shell.write("rows.csv", x=x, y=x + 2 * np.sin(2 * x))
    Path("model.toml").write_text('preset = "fast"\nmonotone_constraints = { x = 1 }\n')
    shell.ok("fit rows.csv --target y --config model.toml --seed 0 -o m.mgbdt")
    steps = np.diff(shell.ok("predict m.mgbdt rows.csv").numbers("prediction"))
    assert steps.min() >= 0
    assert steps.sum() > 5

    Path("model.toml").write_text("monotone_constraints = { z = 1 }\n")
    shell.fails(
        "fit rows.csv --target y --config model.toml -o n.mgbdt", "monotone_constraints", "'z'"
    )
