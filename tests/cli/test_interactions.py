from pathlib import Path

import numpy as np


def test_a_configs_constraints_hold(shell):
    a, b = (each.ravel() for each in np.meshgrid(np.arange(15.0), np.arange(15.0)))
    shell.write("rows.csv", a=a, b=b, y=a * b - 500)
    config = 'preset = "trees"\ncrosses = false\ninteraction_constraints = [["a"]]\n'
    Path("model.toml").write_text(config)
    shell.ok("fit rows.csv --target y --config model.toml --seed 0 -o m.mgbdt")
    grid = shell.ok("predict m.mgbdt rows.csv").numbers("prediction").reshape(15, 15)
    assert np.ptp(grid) > 100
    assert np.abs(np.diff(np.diff(grid, axis=0), axis=1)).max() < 1e-3

    Path("model.toml").write_text('interaction_constraints = [["a", "z"]]\n')
    shell.fails(
        "fit rows.csv --target y --config model.toml -o n.mgbdt", "interaction_constraints", "'z'"
    )
