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
    ("change", "message"),
    [
        ({"columns": []}, "no columns"),
        ({"columns": 3}, "'columns' is unknown, or has the wrong type"),
        ({"named": "no"}, "'named' is unknown, or has the wrong type"),
        ({"surprise": 1}, "'surprise' is unknown"),
        ({"container": "os"}, "unknown kind of table"),
        ({"container": "numbers"}, "text or times among numbers"),
        ({"named": True}, "names the columns of an array"),
        ({"ignored": [3]}, "absent column"),
        ({"exposure": 1}, "exposure as a feature"),
        ({"quantiles": np.zeros(3)}, "quantiles don't match"),
    ],
)
def test_a_nonsensical_schema_is_refused(change, message):
    with pytest.raises(ValueError, match=message):
        Schema.from_state(SCHEMA.state() | change)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": "x1"}, "two columns of one name"),
        ({"surprise": 1}, "unknown field"),
        ({"kind": "colour"}, "kind\n  Input should be"),
        ({"has_gaps": "yes"}, "valid boolean"),
        ({"kind": "date"}, "impossible time"),
        ({"levels": ["a", "a"]}, "repeats one"),
        ({"levels": [["abcd"]]}, "damaged digest"),
        ({"levels": [float("nan")]}, "finite number"),
        ({"levels": "ab"}, "not a list"),
        ({"levels": []}, "no values at all"),
        ({"levels": None}, "text without levels"),
        ({"offset": float("nan")}, "finite number"),
        ({"offset": 1.0}, "both levels and a scale"),
        ({"levels": None, "kind": "number", "exponent": 10**9}, "impossible exponent"),
        ({"time_zone": "UTC"}, "time zone but no instants"),
    ],
)
def test_a_nonsensical_column_is_refused(change, message):
    state = SCHEMA.state()
    state["columns"][0] |= change
    with pytest.raises(ValueError, match=message):
        Schema.from_state(state)
