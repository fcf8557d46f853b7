"""What the Gaussian process knows of a nucleus: its shells, its shape and its mass surface.

No measured radius enters here. Model files name their descriptors, so a name keeps its meaning.
"""

from functools import cache

import numpy as np
from scipy.ndimage import gaussian_filter

from nucjax.radii import data
from nucjax.radii.features import casten_factor, is_staggering_mercury, valence
from nucjax.radii.process.chart import SHAPE, on_chart
from nucjax.radii.process.microscopic import microscopic

PROTON_SHELLS = (2, 8, 20, 28, 50, 82, 114, 164)
NEUTRON_SHELLS = (2, 8, 20, 28, 50, 82, 126, 184, 258)


def describe(nuclei: np.ndarray) -> dict[str, np.ndarray]:
    """Each descriptor at (rows, 2) nuclei. One with the suffix ``_score`` lies within -2 to 2."""
    return {name: grid[tuple(nuclei.T)] for name, grid in _chart().items()}


def descriptor_names() -> set[str]:
    return set(_chart())


@cache
def _chart() -> dict[str, np.ndarray]:
    Z, N = np.indices(SHAPE)
    grids = _shells(Z, N) | _shapes() | _mass_surface(Z, N) | microscopic()
    grids["octupole_staggering"] = grids["sign_N"] * np.sqrt(grids["beta3_squared"])
    measured = tuple(data.nuclei_of(data.split("train")).T)
    chart = {name: grid.astype(float) for name, grid in grids.items()}
    for name, grid in grids.items():
        standard = (grid - grid[measured].mean()) / (grid[measured].std() or 1)
        # Saturation keeps one extreme nucleus from setting its own error bar without bound.
        chart[f"{name}_score"] = 2 * np.tanh(standard / 2)
    return chart


def _shells(Z: np.ndarray, N: np.ndarray) -> dict[str, np.ndarray]:
    A = np.maximum(Z + N, 1)
    nu_p, nu_n = valence(Z, PROTON_SHELLS), valence(N, NEUTRON_SHELLS)
    return {
        "one": np.ones(SHAPE),
        "Z": Z,
        "N": N,
        "log_A": np.log(A),
        "asymmetry": (N - Z) / A,
        "near_N_equals_Z": np.exp(-abs(N - Z) / 2),
        "lightness": np.sqrt(np.maximum(20 - Z, 0) / 10),
        "odd_N": N % 2,
        "odd_Z": Z % 2,
        "sign_N": 1 - 2 * (N % 2),
        "sign_Z": 1 - 2 * (Z % 2),
        "casten": casten_factor(nu_p, nu_n),
        "proton_filling": _filling(Z, PROTON_SHELLS),
        "neutron_filling": _filling(N, NEUTRON_SHELLS),
        "proton_share": _share(Z, PROTON_SHELLS),
        "neutron_share": _share(N, NEUTRON_SHELLS),
        "near_magic_Z": np.exp(-nu_p / 1.5),
        "near_magic_N": np.exp(-nu_n / 3),
        "kink": np.minimum(nu_n, 8) / 8,
        "mercury": is_staggering_mercury(Z, N),
    }


def _filling(count: np.ndarray, shells: tuple[int, ...]) -> np.ndarray:
    """Particles times holes over the size of the shell: a parabola between two closures."""
    low, high = _closures(count, shells)
    return (count - low) * (high - count) / (high - low)


def _share(count: np.ndarray, shells: tuple[int, ...]) -> np.ndarray:
    """How full the open shell is, from 0 to 1."""
    low, high = _closures(count, shells)
    return (count - low) / (high - low)


def _closures(count: np.ndarray, shells: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    edges = np.array((0, *shells))
    shell = np.searchsorted(edges, count, side="right") - 1
    return edges[shell], edges[shell + 1]


def _shapes() -> dict[str, np.ndarray]:
    beta2 = on_chart(data.deformations()["beta2"])
    mean_square = gaussian_filter(beta2**2, 1.5)
    return {
        "beta2": beta2,
        "beta2_size": abs(beta2),
        "beta2_squared": beta2**2,
        "smooth_beta2_squared": mean_square,
        # Where the calculated shape jumps between neighbours, it is least to be trusted.
        "shape_roughness": np.sqrt(np.maximum(gaussian_filter(beta2**4, 1.5) - mean_square**2, 0)),
    }


def _mass_surface(Z: np.ndarray, N: np.ndarray) -> dict[str, np.ndarray]:
    """The binding beyond a liquid drop, in MeV. Shape changes leave their mark on it."""
    A = np.maximum(Z + N, 1)
    asymmetry = (N - Z) / A
    bulk = [A, A ** (2 / 3), asymmetry**2 * A, asymmetry**2 * A ** (2 / 3), abs(asymmetry)]
    terms = np.stack([*bulk, Z**2 / np.cbrt(A), Z**2 / A, (1 - Z % 2 - N % 2) / np.sqrt(A)], -1)
    binding = data.masses().query("Z >= 8 and N >= 8")["binding_energy"]
    known = tuple(data.nuclei_of(binding).T)
    drop = terms @ np.linalg.lstsq(terms[known], binding.to_numpy())[0]
    shell = on_chart(binding - drop[known])
    smooth = gaussian_filter(shell, 1.0)

    two_proton_separation = drop + shell - np.roll(drop + shell, 2, axis=0)
    coulomb_barrier = 1.2 * Z / np.cbrt(A)
    return {
        "shell_energy": shell,
        "smooth_shell_energy": smooth,
        "shell_slope": np.roll(smooth, 1, axis=1) - np.roll(smooth, -1, axis=1),
        "shell_bend": abs(np.roll(smooth, 2, axis=1) + np.roll(smooth, -2, axis=1) - 2 * smooth),
        "loose_protons": 20 / np.maximum(two_proton_separation + coulomb_barrier, 2),
    }
