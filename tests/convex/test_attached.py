import numpy as np
import pytest

import mgbdt
from mgbdt.errors import SpecError

SPEC = {"layers": [{"kind": "trees", "width": 4}, "linear"], "epochs": 5}


def test_a_spec_attaches_a_regularizer(table, tmp_path):
    X, y = table
    plain = mgbdt.MGBDTRegressor(spec=SPEC, random_state=0).fit(X, y)
    attached = {**SPEC, "regularizer": "general"}
    mgbdt.MGBDTRegressor(spec=attached, random_state=0).fit(X, y).save(tmp_path / "m")
    expected = mgbdt.regularize(plain, X, y).predict(X)
    np.testing.assert_array_equal(mgbdt.load(tmp_path / "m").predict(X), expected)
    with pytest.raises(SpecError, match="one numeric target"):
        mgbdt.MGBDTClassifier(spec=attached).fit(X, y > 14)
