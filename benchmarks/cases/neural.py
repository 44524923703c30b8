"""Multi-layer perceptrons, trained by Adam for a fixed number of epochs."""

from itertools import pairwise

import numpy as np

from benchmarks.case import on_table
from benchmarks.contenders import named

PEERS = ("scikit-learn", "pytorch")
SHAPE = (30_000, 50, 2)
FLOAT32 = {"dtype": "float32"}
_ALPHA = 1e-4


def _tensor(X):
    import torch

    return torch.from_numpy(np.ascontiguousarray(X, np.float32))


class TorchNetwork:
    """The same network for two classes in PyTorch, with the same start, penalty and step size."""

    def __init__(self, layers, batch_size, n_epochs):
        self.layers, self.batch_size, self.n_epochs = layers, batch_size, n_epochs

    def fit(self, X, y):
        import torch
        from torch import nn

        torch.manual_seed(0)
        linears = [nn.Linear(*sizes) for sizes in pairwise((X.shape[1], *self.layers, 1))]
        weights = [nn.init.xavier_uniform_(linear.weight) for linear in linears]
        hidden = [part for linear in linears[:-1] for part in (linear, nn.ReLU(inplace=True))]
        self.network = nn.Sequential(*hidden, linears[-1])
        groups = [
            {"params": weights, "weight_decay": _ALPHA / self.batch_size},
            {"params": [linear.bias for linear in linears]},
        ]
        adam, loss = torch.optim.Adam(groups, fused=True), nn.BCEWithLogitsLoss()
        rows, targets = _tensor(X), torch.from_numpy(y).float()[:, None]
        for _ in range(self.n_epochs):
            for batch in torch.randperm(len(rows)).split(self.batch_size):
                adam.zero_grad()
                loss(self.network(rows.index_select(0, batch)), targets[batch]).backward()
                adam.step()
        return self

    def predict_proba(self, X):
        import torch

        with torch.inference_mode():
            second = self.network(_tensor(X)).sigmoid_().numpy()
        return np.hstack([1 - second, second])

    def predict(self, X):
        import torch

        with torch.inference_mode():
            return self.network(_tensor(X)).numpy()[:, 0] > 0


def network(layers, batch_size, n_epochs):
    def make(library):
        if library == "pytorch":
            return TorchNetwork(layers, batch_size, n_epochs)
        return named(library, "MLPClassifier")(
            layers, alpha=_ALPHA, batch_size=batch_size, max_iter=n_epochs, random_state=0
        )

    return {"make": make, "peers": PEERS, "data_options": FLOAT32}


small, large = network((128, 64), 200, 10), network((512, 256), 512, 5)

CASES = [
    on_table("network, 128-64", SHAPE, **small),
    on_table("network, 512-256", SHAPE, **large),
    on_table("network, predict, 128-64", SHAPE, **small, job="predict", extra=True),
    on_table("network, predict, 512-256", SHAPE, **large, job="predict", extra=True),
]
