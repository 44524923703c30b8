"""What each way to curb overfitting does to a network's training and validation loss."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits

from tenfold import ImageAugmenter, MLPClassifier

X, y = load_digits(return_X_y=True)
X = (X / 16).astype(np.float32)
rng = np.random.default_rng(0)
# With a fifth of the labels drawn at random, there is something to memorise.
y = np.where(rng.random(len(y)) < 0.2, rng.integers(10, size=len(y)), y)
train, held = np.split(rng.permutation(len(y)), [500])

curbs = {
    "nothing": {},
    "L2 penalty": {"alpha": 0.5},
    "dropout": {"dropout": 0.7},
    "batch normalisation": {"batch_norm": True},
    "early stopping": {"early_stopping": True, "monitor": "loss", "n_iter_no_change": 15},
    "augmentation": {"augmenter": ImageAugmenter((8, 8))},
}
figure = Figure(figsize=(10, 6), layout="constrained")
panels = figure.subplots(2, 3, sharex=True, sharey=True)
for axes, (name, settings) in zip(panels.flat, curbs.items(), strict=True):
    model = MLPClassifier((128, 128), batch_size=50, max_iter=150, n_iter_no_change=np.inf)
    model.set_params(random_state=0, **settings)
    model.fit(X[train], y[train], X_val=X[held], y_val=y[held])
    axes.plot(model.loss_curve_, "--", label="training, with any penalty")
    axes.plot(model.validation_loss_curve_, label="validation")
    axes.set(title=name, ylim=(0, 3.5))
    kept = (
        min(model.validation_loss_curve_)
        if model.early_stopping
        else model.validation_loss_curve_[-1]
    )
    print(f"{name:20} training {model.loss_:.2f}, validation {kept:.2f}")
panels[0, 0].legend()
figure.supxlabel("Epoch")
figure.supylabel("Log loss")
figure.savefig("regularisers.png")
print("Wrote regularisers.png")
