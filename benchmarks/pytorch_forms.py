"""The ways to write a chunk of networks in PyTorch.

Each maps inputs (members, rows, features) through the layers `start` to `stop`. `mask` multiplies
the inputs of the first of those layers.
"""

import copy
from functools import partial
from itertools import pairwise

import torch
from torch import nn
from workloads import WINDOW

ACTIVATIONS = {
    "relu": torch.relu_,
    "tanh": torch.tanh_,
    "gelu": partial(nn.functional.gelu, approximate="tanh"),  # as in Flax
    "silu": nn.functional.silu,
}


class TorchNetwork(nn.Module):
    def __init__(self, widths, activation="relu"):
        super().__init__()
        self.activation = ACTIVATIONS[activation]
        self.layers = nn.ModuleList(nn.Linear(*sizes) for sizes in pairwise(widths))

    def forward(self, x, start=0, stop=None, mask=None):
        x = x if mask is None else x * mask
        for layer in list(self.layers)[start:stop]:
            x = layer(x)
            x = x if layer is self.layers[-1] else self.activation(x)
        return x


class TorchConvolutions(nn.Module):
    def __init__(self, widths):
        super().__init__()
        hidden = (nn.Conv1d(*sizes, WINDOW, padding=WINDOW // 2) for sizes in pairwise(widths[:-1]))
        self.layers = nn.ModuleList([*hidden, nn.Linear(*widths[-2:])])

    def forward(self, x, *_):
        x = x.view(len(x), -1, self.layers[0].in_channels).mT
        for layer in list(self.layers)[:-1]:
            x = layer(x).relu_()
        return self.layers[-1](x.mean(dim=2))


class Loop:
    """An ordinary module, for one member at a time."""

    def __init__(self, networks):
        (self._network,) = networks
        self.parameters = list(self._network.parameters())

    def __call__(self, x, start=0, stop=None, mask=None):
        return self._network(x[0], start, stop, None if mask is None else mask[0])[None]


class Func:
    """`torch.func`: stacked modules under `vmap`."""

    def __init__(self, networks):
        self._weights, _ = torch.func.stack_module_state(networks)
        self._template = copy.deepcopy(networks[0]).to("meta")
        self.parameters = list(self._weights.values())

    def __call__(self, x, start=0, stop=None, mask=None):
        def member(weights, x, mask):
            return torch.func.functional_call(self._template, weights, (x, start, stop, mask))

        return torch.vmap(member, (0, 0, None if mask is None else 0))(self._weights, x, mask)


class Bmm:
    """Batched matrix products by hand, with the rows first or last."""

    def __init__(self, networks, rows_last):
        def stacked(tensors):
            whole = torch.stack(tensors).detach()
            return (whole if rows_last else whole.mT).contiguous().requires_grad_()

        self._rows_last, self._activation = rows_last, networks[0].activation
        self._layers = [
            (stacked([x.weight for x in same]), stacked([x.bias[:, None] for x in same]))
            for same in zip(*(network.layers for network in networks), strict=True)
        ]
        self.parameters = [tensor for layer in self._layers for tensor in layer]

    def __call__(self, x, start=0, stop=None, mask=None):
        x = x.mT if self._rows_last else x
        for index, (weight, bias) in list(enumerate(self._layers))[start:stop]:
            if mask is not None and index == start:
                mask = mask.mT if self._rows_last else mask
                if mask.shape[2 if self._rows_last else 1] == 1:  # cheaper on the weights
                    weight = weight * mask.mT
                else:
                    x = x * mask
            x = torch.baddbmm(bias, *((weight, x) if self._rows_last else (x, weight)))
            x = x if index == len(self._layers) - 1 else self._activation(x)
        return x.mT if self._rows_last else x


class Convolved:
    """Convolutions by hand: with a group for each member, or as products with unfolded windows."""

    def __init__(self, networks, grouped):
        self._grouped, self._channels = grouped, networks[0].layers[0].in_channels
        self._layers = [
            [
                torch.stack(each).detach()
                for each in zip(*(x.parameters() for x in same), strict=True)
            ]
            for same in zip(*(network.layers for network in networks), strict=True)
        ]
        self.parameters = [tensor.requires_grad_() for layer in self._layers for tensor in layer]

    def __call__(self, x):
        (members, rows, _), (*hidden, (weight, bias)) = x.shape, self._layers
        x = x.view(members, rows, -1, self._channels)
        means = (self._in_groups if self._grouped else self._unfolded)(x, hidden)
        return torch.baddbmm(bias[:, None], means, weight.mT)

    @staticmethod
    def _in_groups(x, layers):
        members, rows, positions, _ = x.shape
        # Two dimensions allow the layout with the channels last.
        x = x.permute(1, 2, 0, 3).reshape(rows, 1, positions, -1).permute(0, 3, 1, 2)
        for weight, bias in layers:
            kernel, padding = weight.flatten(0, 1)[:, :, None], (0, WINDOW // 2)
            x = nn.functional.conv2d(x, kernel, bias.ravel(), 1, padding, 1, members).relu_()
        return x.mean(dim=(2, 3)).view(rows, members, -1).transpose(0, 1)

    @staticmethod
    def _unfolded(x, layers):
        members, rows, positions, _ = x.shape
        for weight, bias in layers:
            padded = nn.functional.pad(x, (0, 0, WINDOW // 2, WINDOW // 2))
            windows = torch.cat([padded[:, :, n : n + positions] for n in range(WINDOW)], dim=3)
            x = torch.baddbmm(bias[:, None], windows.flatten(1, 2), weight.mT.flatten(2).mT)
            x = x.relu_().view(members, rows, positions, -1)
        return x.mean(dim=2)


FORMS = {
    "loop": Loop,
    "func": Func,
    "bmm": lambda networks: Bmm(networks, rows_last=False),
    "bmm, rows last": lambda networks: Bmm(networks, rows_last=True),
}
CONVOLVED_FORMS = {
    "grouped": lambda networks: Convolved(networks, grouped=True),
    "unfolded": lambda networks: Convolved(networks, grouped=False),
}
