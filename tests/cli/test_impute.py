from pathlib import Path

import numpy as np
import pytest

SIZE = np.random.default_rng(0).uniform(0, 3, 120)


def columns():
    """The first row lacks its price and count, and the second its band and day."""
    return {
        "id": [f"{row:04}" for row in range(len(SIZE))],
        "size": [f"{x:.3f}" for x in SIZE],
        "price": ["", *(f"{10 * x:.2f}" for x in SIZE[1:])],
        "count": ["NA", *(f"{10 * x:.0f}" for x in SIZE[1:])],
        "band": [["low", "mid", "top"][int(x)] * (row != 1) for row, x in enumerate(SIZE)],
        "day": [f"2024-05-{1 + int(9 * x):02}" * (row != 1) for row, x in enumerate(SIZE)],
    }


def test_a_table_is_filled_and_no_other_cell_is_rewritten(shell):
    shell.write("t.csv", **columns())
    result = shell.ok("impute t.csv --id id --seed 0")
    assert all(result.column(name)[2:] == cells[2:] for name, cells in columns().items())
    assert float(result.column("price")[0]) == pytest.approx(10 * SIZE[0], abs=1)
    assert abs(int(result.column("count")[0]) - 10 * SIZE[0]) <= 1
    assert result.column("band")[1] == "low"
    assert result.column("day")[1] in ("2024-05-07", "2024-05-08", "2024-05-09")


@pytest.mark.parametrize("kind", ["imputer", "autoencoder"])
def test_a_saved_model_fills_new_rows(shell, kind):
    shell.write("t.csv", **columns())
    Path("short.toml").write_text("epochs = 3")
    shell.ok(f"fit t.csv --estimator {kind} --drop id --config short.toml --seed 0 -o m.mgbdt")
    Path("new.csv").write_text("day;note;size;price;count;band\n2024-05-14;1.50;1,50;;15;\n")
    result = shell.ok("impute m.mgbdt new.csv --decimal-comma")
    whole, fraction = result.column("price")[0].split(",")
    assert float(f"{whole}.{fraction}") == pytest.approx(15, abs=1)
    assert [*result.column("note"), *result.column("size"), *result.column("band")] == [
        *("1.50", "1,50", "mid")
    ]


def test_parquet_keeps_its_types(shell):
    import pandas as pd

    frame = pd.DataFrame({"size": SIZE, "count": pd.array((10 * SIZE).astype(int), "Int16")})
    frame.loc[0, "count"] = None
    frame.to_parquet("t.parquet")
    shell.ok("impute t.parquet --seed 0 -o filled.parquet")
    filled = pd.read_parquet("filled.parquet")
    assert filled["count"].dtype == np.int16
    assert abs(filled["count"][0] - 10 * SIZE[0]) <= 1
    assert filled["size"].equals(frame["size"])


def test_what_cannot_impute_or_predict_is_named(shell):
    shell.write("t.csv", x=SIZE, y=2 * SIZE)
    shell.fit("t.csv --target y")
    shell.fails("impute m.mgbdt t.csv", "MGBDTRegressor")
    shell.fails("impute m.mgbdt t.csv --seed 1", "--seed")
    shell.fails("impute t.csv -o t.csv", "also an input")
    shell.ok("fit t.csv --estimator imputer -o m.mgbdt")
    shell.fails("predict m.mgbdt t.csv", "mgbdt impute")
    shell.fails("evaluate m.mgbdt t.csv", "mgbdt impute")
