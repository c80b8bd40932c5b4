"""Predict lifetimes when a third of them are still running."""

import numpy as np

from mgbdt.censored import CensoredRegressor, from_survival

rng = np.random.default_rng(0)
X = rng.uniform(-1, 1, (2000, 4))
life = np.exp(2 + X[:, 0] - X[:, 1] ** 2 + 0.3 * rng.standard_normal(2000))
watched = rng.exponential(15, 2000)
y = from_survival(time=np.minimum(life, watched), event=life <= watched)

model = CensoredRegressor(random_state=0).fit(X[:1500], y[:1500])
low, high = model.predict_quantiles(X[1500:], [0.1, 0.9]).T
print(f"C-index: {model.score(X[1500:], y[1500:]):.3f}")
print(f"80% intervals hold {np.mean((low <= life[1500:]) & (life[1500:] <= high)):.0%} of lives")
print("Chance of passing 3, 6 and 12:", model.predict_survival(X[-1:], [3, 6, 12])[0].round(2))
