"""Check that the contenders do the same work: from equal weights and batches, equal losses."""

import jax
import numpy as np
import torch
from pytorch_forms import FORMS, TorchNetwork
from with_nucjax import optimizer
from with_pytorch import training_step
from workloads import WORKLOADS

from nucjax import ensemble
from nucjax.ensemble.member import batch_rows, draw_order, member_key

MEMBERS, EPOCHS, KEY = 3, 5, jax.random.key(0)
WORKLOAD = WORKLOADS["abs"]._replace(rows=4 * 512)
MODULE = ensemble.MLP(WORKLOAD.layers[1:])


def nucjax_losses():
    sizes = {"members": MEMBERS, "epochs": EPOCHS, "batch_size": WORKLOAD.batch_size}
    return ensemble.train(MODULE, optimizer(WORKLOAD), WORKLOAD.data(), KEY, **sizes).history


def pytorch_losses(form, members):
    x, y = (torch.from_numpy(array)[:, None] for array in WORKLOAD.data())
    networks = [_first_weights(member) for member in members]
    step = training_step(FORMS[form](networks), WORKLOAD, x, y, compiled=False)
    losses = [
        [
            step(torch.tensor([_batch(member, epoch, index) for member in members])).numpy()
            for index in range(WORKLOAD.steps)
        ]
        for epoch in range(EPOCHS)
    ]
    return np.mean(losses, axis=1).T


def _first_weights(member):
    key = jax.random.fold_in(member_key(KEY, member), 0)
    network, weights = TorchNetwork(WORKLOAD.layers), MODULE.init(key, WORKLOAD.data()[0])["params"]
    for layer, same in zip(network.layers, weights.values(), strict=True):
        layer.weight.data = torch.tensor(np.array(same["kernel"])).T.contiguous()
        layer.bias.data = torch.tensor(np.array(same["bias"]))
    return network


def _batch(member, epoch, step):
    key = jax.random.split(jax.random.fold_in(member_key(KEY, member), epoch + 1))[0]
    order = draw_order(key)
    return batch_rows(order, step, WORKLOAD.rows, WORKLOAD.batch_size).tolist()


if __name__ == "__main__":
    ours = nucjax_losses()
    for form in FORMS:
        chunks = [[member] for member in range(MEMBERS)] if form == "loop" else [range(MEMBERS)]
        theirs = np.vstack([pytorch_losses(form, members) for members in chunks])
        np.testing.assert_allclose(theirs, ours, rtol=1e-4)
        print(f"PyTorch {form}: the losses agree to {abs(theirs / ours - 1).max():.0e}")
