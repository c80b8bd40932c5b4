import json

import numpy as np


def test_a_ranker_is_fitted_applied_and_evaluated(shell):
    match = np.random.default_rng(0).normal(size=400)
    grades = np.digitize(match, [0, 1])
    shell.write("t.csv", search=np.arange(400) % 40, match=match, grade=grades)
    shell.write("new.csv", search=["x"] * 3, match=[-1, 2, 0.5], grade=[0, 2, 1])
    fitted = shell.ok("fit t.csv --target grade --query search --preset fast --seed 0 -o m.mgbdt")
    assert "ranker" in fitted.err
    assert shell.ok("predict m.mgbdt new.csv").numbers("prediction").argsort().tolist() == [0, 2, 1]
    found = json.loads(shell.ok("evaluate m.mgbdt new.csv --target grade").out)
    assert found == {"rows": 3, "ndcg@10": 1}
    assert shell.ok("explain m.mgbdt new.csv").numbers("shap_match").argmax() == 1


def test_a_row_without_a_query_is_refused(shell):
    shell.write("t.csv", search=["a", "a", "", "b"], match=range(4), grade=[0, 1, 1, 0])
    shell.fails("fit t.csv --target grade --query search -o m.mgbdt", "'search'", "missing")
