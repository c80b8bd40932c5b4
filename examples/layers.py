"""Watch four spirals come apart, layer by layer. This draws the README's picture.

python examples/layers.py docs/images/layers.png
"""

import sys

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import mgbdt

rng = np.random.default_rng(0)
arm, radius = rng.integers(4, size=5000), np.sqrt(rng.uniform(0.02, 1, 5000))
angle = 2 * np.pi * arm / 4 + 5 * radius
X = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
X += rng.normal(0, 0.035, X.shape)

model = mgbdt.MGBDTClassifier("paper", hidden=(8, 8, 8), epochs=7, random_state=0)
model.fit(X[:3000], arm[:3000])
print(f"Accuracy on the rows shown, which were held out: {model.score(X[3000:], arm[3000:]):.1%}")

plt.rc("axes", prop_cycle=plt.cycler(color=["#3d5a9e", "#2a9d8f", "#e9b44c", "#e76f51"]))
axes = mgbdt.plot.layers(model, X[3000:], arm[3000:])
axes[-1].get_legend().remove()
path = sys.argv[1] if sys.argv[1:] else "layers.png"
plt.savefig(path, dpi=140)
Image.open(path).convert("RGB").quantize().save(path)  # A palette makes it a third of the size.
