"""The arithmetic of a ReLU network, on the array API.

`ensemble.MLP` calls it with JAX. The commands call it with NumPy, since an extrapolation takes less
time than importing JAX does.
"""

from collections.abc import Callable, Mapping
from typing import Any


def layer_shapes(inputs: int, widths: tuple[int, ...]) -> dict[str, tuple[int, int]]:
    """The inputs and outputs of each layer."""
    pairs = zip((inputs, *widths), widths, strict=False)
    return {f"layer_{index}": shape for index, shape in enumerate(pairs)}


def perceptron(
    layers: Mapping[str, Any],
    x: Any,
    relu: Callable[[Any], Any],
    product: Callable[[Any, Any], Any] | None = None,
) -> Any:
    """From (..., rows, inputs) to (..., rows, outputs), where ... are any axes of the layers.

    `product` may stand in for ``weights.mT @ x``.
    """
    # With the rows last, narrow layers fill a CPU's vector registers.
    xp, x = x.__array_namespace__(), x.mT
    for index in range(len(layers)):
        layer = layers[f"layer_{index}"]
        # As one more row of the kernel, the bias gets its gradient from the same matrix product.
        weights = xp.concat([layer["kernel"], layer["bias"][..., None, :]], axis=-2)
        x = relu(x) if index else x
        x = xp.concat([x, xp.ones_like(x[..., :1, :])], axis=-2)
        x = product(weights, x) if product else weights.mT @ x
    return x.mT
