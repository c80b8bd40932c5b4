import pickle

import numpy as np
import pytest

from mgbdt.data.tables import Schema

SCHEMA = Schema.infer([["a", 1e300, np.inf], ["b", 2e300, 1.5]], categorical=[2])


def test_state_and_pickle_keep_everything():
    assert Schema.from_state(SCHEMA.state()) == SCHEMA
    assert pickle.loads(pickle.dumps(SCHEMA)) == SCHEMA
    assert SCHEMA.read([["b", None, np.inf]])[0, [0, 2]].tolist() == [1, 1]


@pytest.mark.parametrize(
    "change",
    [{"columns": []}, {"columns": 3}, {"container": "os"}, {"named": True}, {"surprise": 1}],
)
def test_a_nonsensical_schema_is_refused(change):
    with pytest.raises(ValueError, match="validation error"):
        Schema.from_state(SCHEMA.state() | change)


@pytest.mark.parametrize(
    "change",
    [
        {"label": "x1"},
        {"kind": "colour"},
        {"kind": "date"},
        {"levels": ["a", "a"]},
        {"levels": [["a"]]},
        {"levels": []},
        {"levels": None},
        {"offset": float("nan")},
        {"offset": 1.0},
        {"exponent": 10**9},
        {"time_zone": "UTC"},
    ],
)
def test_a_nonsensical_column_is_refused(change):
    state = SCHEMA.state()
    state["columns"][0] |= change
    with pytest.raises(ValueError, match="validation error"):
        Schema.from_state(state)
