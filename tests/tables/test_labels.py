import numpy as np
import pandas as pd
import pytest

from mgbdt.errors import DataError
from mgbdt.specs import TaskSpec


@pytest.mark.parametrize(
    "kind", [TaskSpec.parse("classes").build(), TaskSpec.parse("numbers").build()]
)
@pytest.mark.parametrize("y", [np.ma.masked_array([0, 1, 1], [0, 0, 1]), [0, 1, np.ma.masked]])
def test_a_masked_target_is_missing(kind, y):
    with pytest.raises(DataError, match="y has masked values"):
        kind.read(y)


@pytest.mark.parametrize(
    "classes", [["yes", "no"], ["Y", "N"], ["cat", "dog"], ["1", "2"], ["M", "F"]]
)
@pytest.mark.parametrize("gap", [np.nan, None, pd.NA, "", "NA", "?", "#N/A"])
def test_a_gap_among_labels_is_no_class(classes, gap):
    with pytest.raises(DataError, match=r"missing label in 1 rows.*at position 2"):
        TaskSpec.parse("classes").build().read([*classes, gap])


@pytest.mark.parametrize("y", [["None", "Mild", "Severe"], ["NA", "EU", "APAC"], ["+", "-"]])
def test_words_that_can_be_classes_are_kept(y):
    assert TaskSpec.parse("classes").build().read(y).tolist() == y
