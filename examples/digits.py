"""Handwritten digits, with and without fresh variants of the training pictures in each epoch."""

import numpy as np
from matplotlib.figure import Figure
from scipy import ndimage
from sklearn.datasets import load_digits

from tenfold import ImageAugmenter, MLPClassifier

digits = load_digits()
# Enlarged and given a border, so that they have room to turn and move.
pictures = np.pad(ndimage.zoom(digits.images / 16, (1, 2, 2), order=1), ((0, 0), (2, 2), (2, 2)))
# These digits were centred exactly, which leaves augmentation nothing to add. Real ones wander.
shifts = np.random.default_rng(0).integers(-2, 3, (len(pictures), 2))
pictures = np.array([np.roll(*pair, axis=(0, 1)) for pair in zip(pictures, shifts, strict=True)])
X, y = pictures.reshape(len(pictures), -1).astype(np.float32), digits.target
train, test = slice(300), slice(300, None)
augmenter = ImageAugmenter((20, 20))

for name, each in (("plain", None), ("augmented", augmenter)):
    model = MLPClassifier((128, 128), batch_size=32, max_iter=300, learning_rate="cosine")
    model.set_params(augmenter=each, random_state=0).fit(X[train], y[train])
    print(f"{name:10} gets {1 - model.score(X[test], y[test]):.1%} of the other digits wrong")

rows = [X[:10], *(augmenter.augment(X[:10], seed) for seed in range(3))]
figure = Figure(figsize=(7, 3.2), layout="constrained")
axes = figure.add_subplot(title="Ten digits, and three variants of each", xticks=[], yticks=[])
axes.imshow(np.block([list(row.reshape(10, 20, 20)) for row in rows]), cmap="gray_r")
figure.savefig("digits.png")
print("Wrote digits.png")
