"""The network, and the way from nuclei to its inputs and from its outputs to radii."""

from collections.abc import Iterable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from nucjax import ensemble
from nucjax.ensemble.adapters import in_blocks
from nucjax.ensemble.prediction import over_draws
from nucjax.models.catalogue import unusable
from nucjax.models.modelfile import StoredModel, weights_fit
from nucjax.networks.network import Encoded, Network, joined, linear
from nucjax.nuclide import parse_nuclide
from nucjax.radii import data
from nucjax.radii.features import INPUT_SETS, formula_radius, paper_features
from nucjax.radii.measured import measured_table
from nucjax.radii.models import RadiusDraws, RadiusModel, reading_entries
from nucjax.radii.selection import Names, check_range, select

_DRAWS = 1000


class DropoutNetwork(nn.Module):
    """Dropout at `rate` follows the second layer. The defaults are the paper's."""

    widths: tuple[int, ...] = (28, 300, 71, 1)
    rate: float = 0.5

    @nn.compact
    def __call__(self, x: jax.Array) -> jax.Array:
        wide = ensemble.MLP(self.widths[:2], name="before_mask")(x)
        if self.has_rng("dropout") and self.rate == 0.5 and len(x) > 1:
            # With the rows last, as `MLP` has them, nothing is transposed.
            is_kept = _coin_flips(self.make_rng("dropout"), wide.T.shape)
            wide = jnp.where(is_kept, 2 * nn.relu(wide.T), 0).T
        else:
            wide = nn.Dropout(self.rate, deterministic=not self.has_rng("dropout"))(nn.relu(wide))
        return ensemble.MLP(self.widths[2:], name="after_mask")(wide)

    @nn.nowrap
    def sample_outputs(self, params: Any, x: jax.Array, keys: jax.Array) -> jax.Array:
        """(draws, rows, outputs): what each key gives for each row alone, in half the time.

        A draw multiplies only the units that it keeps. Where those are more than half, it
        subtracts the dropped ones from the product of all.
        """
        before, after = (params["params"][name] for name in ("before_mask", "after_mask"))
        first, *others = (after[f"layer_{index}"] for index in range(len(after)))
        kernel, units = first["kernel"] / (1 - self.rate), self.widths[1]

        def choose(key: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
            is_kept: Any = _Mask(self.rate).apply({}, units, rngs={"dropout": key})
            subtracts = is_kept.sum() > units // 2
            chosen = jnp.flatnonzero(is_kept != subtracts, size=units // 2, fill_value=units)
            return chosen % units, (chosen < units) * (1 - 2 * subtracts), subtracts

        choices = jax.vmap(choose)(keys)

        def of_block(x: jax.Array) -> jax.Array:
            wide = nn.relu(
                jnp.asarray(ensemble.MLP(self.widths[:2]).apply({"params": before}, x)).T
            )
            of_all = kernel.T @ wide

            def draw(choice: tuple) -> jax.Array:
                chosen, signs, subtracts = choice
                rows, weights = (a.at[chosen].get(mode="promise_in_bounds") for a in (wide, kernel))
                output = jnp.einsum("uo,ur->or", signs[:, None] * weights, rows)
                output += subtracts * of_all + first["bias"][:, None]
                for layer in others:
                    output = layer["kernel"].T @ nn.relu(output) + layer["bias"][:, None]
                return output

            return over_draws(draw, choices).transpose(2, 0, 1)

        return in_blocks(of_block, x).swapaxes(0, 1)


class _Mask(nn.Module):
    """The mask of one row. Its `nn.Dropout` has the network's path, and so the same random key."""

    rate: float

    @nn.compact
    def __call__(self, units: int) -> jax.Array:
        return nn.Dropout(self.rate, deterministic=False)(jnp.ones((1, units)))[0] > 0


def _coin_flips(key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    """One random bit each, where `nn.Dropout` spends 32 and a third of a training step."""
    units, rows = shape
    words = jax.random.bits(key, (-(-units // 32), 1, rows), jnp.uint32)
    bits = (words >> jnp.arange(32, dtype=jnp.uint32)[None, :, None]) & 1
    return bits.reshape(-1, rows)[:units] == 1


class DropoutModel(Network, RadiusModel):
    """The draws run over members and, within each, over dropout masks that all nuclei share.

    As a `Network`, a row is a nucleus.
    """

    uncertainty = (
        "the spread over dropout masks. It is too narrow: most held-out radii lie outside it"
    )
    lowest_z = 20

    def __init__(self, name: str, stored: StoredModel) -> None:
        super().__init__(name, stored)
        with reading_entries(name):
            self.members, self.params = int(self.record["members"]), stored.params["network"]
            architecture, scaling = self.record["architecture"], stored.params["scaling"]
            self._features = list(architecture["inputs"])
            widths, rate = tuple(map(int, architecture["layers"][1:])), architecture["dropout"]
            # Reshaping refuses a damaged entry.
            self.fitted = stored.params["nuclei"].reshape(-1, 2)
            self._mean, self._std = (
                scaling[x].reshape(len(self._features)) for x in ("mean", "std")
            )
            is_known = set(self._features) <= set().union(*INPUT_SETS.values())
            if not (is_known and len(widths) > 2 and min(widths) > 0 and 0 < rate < 1):
                raise unusable(name, "radius")
        self._module = DropoutNetwork(widths, rate)
        if not weights_fit(self.module, len(self._features), self.params, self.members):
            raise unusable(name, "radius")

    @property
    def module(self) -> DropoutNetwork:
        return self._module

    def encode(self, source: Names) -> Encoded:
        """Nuclei as `charge_radius` takes them. The targets are those of the measured radii."""
        nuclides = [x for _, group in select(source, self.lowest_z) for x in group]
        inputs = self.inputs(nuclides)
        origin = self.radii(np.zeros((len(nuclides), 1)), nuclides)
        measured = data.rows_at(measured_table(), np.array(nuclides))["radius"].to_numpy()
        labels = pd.DataFrame(nuclides).assign(nucleus=list(map(str, nuclides)))
        return joined([linear(inputs, labels, origin, 1, measured)])

    def inputs(self, nuclei: Iterable[Any]) -> np.ndarray:
        """Standardised inputs (nuclei, features) for names such as ``52Ca``, or pairs (Z, N)."""
        features = paper_features(self._pairs(nuclei))[self._features].to_numpy()
        return (features - self._mean) / self._std

    def radii(self, outputs: Any, nuclei: Iterable[Any]) -> Any:
        """Radii in fm, (..., nuclei), from outputs (..., nuclei, 1). It works under `jax.grad`."""
        return outputs[..., 0] + formula_radius(self._pairs(nuclei))

    def draw(self, nuclei: np.ndarray) -> RadiusDraws:
        by_member = self.draw_by_member(nuclei, max(_DRAWS // self.members, 10))
        return RadiusDraws(by_member.reshape(-1, len(nuclei)).T)

    def draw_by_member(self, nuclei: np.ndarray, draws: int) -> np.ndarray:
        """Radii in fm, as an array (members, draws, nuclei)."""
        x, key = self.inputs(nuclei), jax.random.key(0)
        outputs = ensemble.sample(self.module, self.params, x, key, draws=draws)
        return self.radii(np.asarray(outputs), nuclei)

    def _stored_with(self, params: Any) -> dict[str, Any]:
        return self._stored.params | {"network": params}

    def _pairs(self, nuclei: Iterable[Any]) -> np.ndarray:
        names = [nuclei] if isinstance(nuclei, str) else nuclei
        nuclides = [parse_nuclide(x if isinstance(x, str) else tuple(x)) for x in names]
        for nuclide in nuclides:
            check_range(nuclide, self.lowest_z)
        return np.array(nuclides, int).reshape(-1, 2)
