"""Cox's partial likelihood by sorting. scikit-survival's takes time quadratic in the rows."""

from contextlib import contextmanager
from unittest.mock import patch

import numpy as np
from sksurv.ensemble import survival_loss


def _at_risk(time, scores):
    place = np.unique(time, return_inverse=True)[1]
    return place, np.bincount(place, np.exp(scores))[::-1].cumsum()[::-1]


def _loss(event, time, scores):
    place, risk = _at_risk(time, scores)
    return event @ (np.log(risk[place]) - scores)


def _negative_gradient(event, time, scores):
    place, risk = _at_risk(time, scores)
    return event - np.exp(scores) * (np.bincount(place, event) / risk).cumsum()[place]


@contextmanager
def quick_cox_loss(event, time):
    """Swap it in, after checking on these rows that it gives the library's own numbers."""
    ours = {"coxph_loss": _loss, "coxph_negative_gradient": _negative_gradient}
    trial = event.astype(np.uint8), time, np.random.default_rng(0).standard_normal(len(time))
    for name, function in ours.items():
        np.testing.assert_allclose(function(*trial), getattr(survival_loss, name)(*trial), 1e-8)
    with patch.multiple(survival_loss, **ours):
        yield
