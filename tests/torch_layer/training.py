import torch
from torch import nn

from mgbdt.torch import TreeLayer


def table(n_rows=1200, n_columns=4):
    """Seeds PyTorch. The target's variance is about 1.4, of which 0.01 is noise."""
    torch.manual_seed(0)
    X = torch.randn(n_rows, n_columns)
    return X, X[:, :1].sign() + X[:, 1:2].abs() + 0.1 * torch.randn(n_rows, 1)


def train(net, X, y, epochs=20, batch=None, loss=nn.functional.mse_loss, rate=0.01):
    optimiser = torch.optim.Adam(net.parameters(), rate)
    net.train()
    for _ in range(epochs):
        for rows in torch.randperm(len(X)).split(batch) if batch else [...]:
            optimiser.zero_grad()
            loss(net(X[rows]), y[rows]).backward()
            optimiser.step()
        for layer in net.modules():
            if isinstance(layer, TreeLayer) and layer.anchor.requires_grad:
                layer.step()
    return net.eval()


def held_out_error(net, X, y, **options):
    """The mean squared error on the last quarter of the rows, after training on the rest."""
    n = len(X) * 3 // 4
    return nn.functional.mse_loss(train(net, X[:n], y[:n], **options)(X[n:]), y[n:]).item()
