"""Follow a swiss roll from 60 labels and 1,940 unlabelled rows."""

import numpy as np
from sklearn.datasets import make_swiss_roll

from mgbdt.semi_supervised import SemiSupervisedRegressor

X, angle = make_swiss_roll(3000, noise=0.05, random_state=0)
y = np.where(np.arange(2000) < 60, angle[:2000], np.nan)

alone = SemiSupervisedRegressor(random_state=0).fit(X[:60], y[:60])
model = SemiSupervisedRegressor(random_state=0).fit(X[:2000], y)
print(f"R² from the labels alone: {alone.score(X[2000:], angle[2000:]):.3f}")
print(f"R² with the unlabelled rows: {model.score(X[2000:], angle[2000:]):.3f}")
