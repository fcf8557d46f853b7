"""Three ways to write a chunk of networks in PyTorch.

Each maps inputs (members, rows, features) through the layers `start` to `stop`. `mask` multiplies
the inputs of the first of those layers.
"""

import copy
from functools import partial
from itertools import pairwise

import torch
from torch import nn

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


FORMS = {
    "loop": Loop,
    "func": Func,
    "bmm": lambda networks: Bmm(networks, rows_last=False),
    "bmm, rows last": lambda networks: Bmm(networks, rows_last=True),
}
