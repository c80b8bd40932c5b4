"""Explain a model of a table with categories: overall, and then row by row.

Needs `pip install shap pandas matplotlib`.
"""

import numpy as np
import pandas as pd
import shap

import mgbdt

rng = np.random.default_rng(0)
flats = pd.DataFrame(
    {
        "area": rng.uniform(30, 130, 800),
        "district": rng.choice(["centre", "harbour", "suburb"], 800),
        "floor": rng.integers(0, 12, 800),
        "door": rng.choice(["red", "green"], 800),
    }
)
rate = flats["district"].map({"centre": 20, "harbour": 15, "suburb": 10})
rent = flats["area"] * rate + 20 * flats["floor"] + rng.normal(0, 50, 800)

model = mgbdt.MGBDTRegressor("fast", random_state=0).fit(flats, rent)
print(pd.Series(model.feature_importances_, flats.columns).round(3).to_string())

explanation = model.explain(flats[:100])
print(flats[:3])
print(pd.DataFrame(explanation.values[:3], columns=flats.columns).round(0))
total = explanation.base_values + explanation.values.sum(axis=1)
print("They add up to", total[:3].round(0), "and the model says", model.predict(flats[:3]).round(0))

mgbdt.plot.explanation(explanation, row=0).figure.savefig("one_flat.png")
shap.plots.beeswarm(explanation, show=False).figure.savefig("all_flats.png")
