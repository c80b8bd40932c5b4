import numpy as np

import mgbdt
from tests.onnx_export.running import assert_close, messy, run


def test_a_ranker_gives_its_scores_for_queries_that_it_never_saw():
    (X, y), (new, _) = messy(400, 0), messy(50, 1)
    X["search"], new["search"] = [f"q{at // 8}" for at in range(400)], "another"
    model = mgbdt.MGBDTRanker("fast", query="search", random_state=0).fit(X, np.digitize(y, [0, 1]))
    assert np.ptp(model.predict(new)) > 0.1
    assert_close(run(model, new)["prediction"], model.predict(new))
