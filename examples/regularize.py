"""Repair a fitted forest's wrong labels, and then bound its predictions for every input."""

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

from mgbdt.convex import regularize

X, y = make_friedman1(1500, n_features=5, noise=0.5, random_state=0)
X, X_test, y, y_test = X[:1000], X[1000:], y[:1000], y[1000:]
y[::10] += np.resize([15, -15], 100)

forest = RandomForestRegressor(50, random_state=0).fit(X, y)
repaired = regularize(forest, X, y, "label_noise")
print("Most suspect rows:", repaired.suspects_[:8])
print(f"R²: {forest.score(X_test, y_test):.3f}, then {repaired.score(X_test, y_test):.3f}")

bounded = regularize(repaired, X, y, {"kind": "bounds", "lower": 5, "upper": 22})
far_away = bounded.predict(np.random.default_rng(0).uniform(-5, 5, (10_000, 5)))
print(f"Predictions far from the data: {far_away.min():.2f} to {far_away.max():.2f}")
