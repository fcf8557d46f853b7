"""What the models know of a nucleus: its shells, its shape and its mass surface.

Nuclei are arrays (rows, 2) of Z and N. No measured radius enters here. Model files name their
features, so a name keeps its meaning.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd
from scipy.ndimage import convolve, distance_transform_edt, gaussian_filter

from nucjax.radii import data

PROTON_SHELLS = (2, 8, 20, 28, 50, 82, 114, 164)
NEUTRON_SHELLS = (2, 8, 20, 28, 50, 82, 126, 184, 258)
# The paper counts valence nucleons from these instead.
_PAPER_PROTON_SHELLS = (2, 6, 14, 28, 50, 82, 114)
_PAPER_NEUTRON_SHELLS = (2, 8, 14, 28, 50, 82, 126, 184)

# The paper defines the last three. D4 to D6 are our reading of the works that it compares with.
INPUT_SETS = {
    "d4": ("Z", "A", "delta", "P"),
    "d5": ("Z", "A", "I2", "delta", "P"),
    "d6": ("Z", "A", "I2", "delta", "P", "mercury"),
    "d8": ("Z", "A", "I2", "delta", "Pstar", "nu_n", "nu_p", "mercury"),
    "p": ("Z", "A", "I2", "delta", "P", "nu_n", "nu_p", "beta2", "beta4", "mercury"),
    "pstar": ("Z", "A", "I2", "delta", "Pstar", "nu_n", "nu_p", "beta2", "beta4", "mercury"),
}
SKYRME = ("SKMS", "SKP", "SLY4", "SV", "UNEDF0", "UNEDF1")
FUNCTIONALS = (*SKYRME, "ME2", "MEdelta", "NL3S", "PC1")

# Of arrays over the chart of nuclei, indexed by Z and N.
_SHAPE = (145, 250)


def formula_radius(nuclei: np.ndarray) -> np.ndarray:
    """Eq. (10) of the paper, in fm: the formula of Nerlo-Pomorska and Pomorski."""
    Z, N = nuclei.T
    A = Z + N
    return 0.966 * np.cbrt(A) * (1 - 0.182 * (N - Z) / A + 1.652 / A)


def paper_features(nuclei: np.ndarray) -> pd.DataFrame:
    """Every input of `INPUT_SETS`: Eqs. (3) to (9). Both Casten factors are 0 if doubly magic."""
    Z, N = nuclei.T
    nu_p, nu_n = _valence(Z, _PAPER_PROTON_SHELLS), _valence(N, _PAPER_NEUTRON_SHELLS)
    shape = data.rows_at(data.deformations(), nuclei)
    return pd.DataFrame(
        {
            "Z": Z,
            "A": Z + N,
            "I2": ((N - Z) / (Z + N)) ** 2,
            "delta": 1 - Z % 2 - N % 2,
            "P": _casten_factor(nu_p, nu_n),
            "Pstar": nu_p + nu_n - np.log(np.maximum(nu_p + nu_n, 1)),
            "nu_n": nu_n,
            "nu_p": nu_p,
            "beta2": shape["beta2"].to_numpy(),
            "beta4": shape["beta4"].to_numpy(),
            "mercury": _is_staggering_mercury(Z, N),
        },
        dtype=float,
    )


def process_features(nuclei: np.ndarray) -> dict[str, np.ndarray]:
    """The Gaussian process's inputs. One with the suffix ``_score`` lies within -2 to 2."""
    return {name: grid[tuple(nuclei.T)] for name, grid in _chart().items()}


def process_feature_names() -> set[str]:
    return set(_chart())


@cache
def _chart() -> dict[str, np.ndarray]:
    Z, N = np.indices(_SHAPE)
    grids = _shells(Z, N) | _shapes() | _mass_surface(Z, N) | _microscopic()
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
    nu_p, nu_n = _valence(Z, PROTON_SHELLS), _valence(N, NEUTRON_SHELLS)
    return {
        "one": np.ones(_SHAPE),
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
        "casten": _casten_factor(nu_p, nu_n),
        "proton_filling": _filling(Z, PROTON_SHELLS),
        "neutron_filling": _filling(N, NEUTRON_SHELLS),
        "proton_share": _share(Z, PROTON_SHELLS),
        "neutron_share": _share(N, NEUTRON_SHELLS),
        "near_magic_Z": np.exp(-nu_p / 1.5),
        "near_magic_N": np.exp(-nu_n / 3),
        "kink": np.minimum(nu_n, 8) / 8,
        "mercury": _is_staggering_mercury(Z, N),
    }


def _valence(count: np.ndarray, magic: Sequence[int]) -> np.ndarray:
    """The particles or holes up to the nearest magic number."""
    return abs(count[..., None] - np.array(magic)).min(axis=-1)


def _casten_factor(nu_p: np.ndarray, nu_n: np.ndarray) -> np.ndarray:
    return nu_p * nu_n / np.maximum(nu_p + nu_n, 1)


def _is_staggering_mercury(Z: np.ndarray, N: np.ndarray) -> np.ndarray:
    return (Z == 80) & np.isin(Z + N, (181, 183, 185))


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
    beta2 = _on_chart(data.deformations()["beta2"])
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
    shell = _on_chart(binding - drop[known])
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


def _microscopic() -> dict[str, np.ndarray]:
    """From HFB-24, ten density functionals and FRDM2012."""
    models, functionals = data.mass_models(), data.functionals()
    radii = pd.DataFrame({name: _structure(functionals[f"radius_{name}"]) for name in FUNCTIONALS})
    shapes = functionals[[f"beta2_{name}" for name in FUNCTIONALS]] ** 2
    return {
        "hfb_radius": gaussian_filter(_on_chart(_structure(models["radius"])), 1.2),
        "deformation_energy": gaussian_filter(_on_chart(models["deformation_energy"]), 1.0),
        "spin": _on_chart(models["spin"]),
        "beta3_squared": gaussian_filter(_on_chart(models["beta3"] ** 2), 1.2),
        "skyrme_radius": _on_chart(radii[list(SKYRME)].mean(axis=1), between=True),
        "functional_beta2_squared": _on_chart(shapes.mean(axis=1), between=True),
        # The functionals disagree where shapes compete.
        "functional_spread": _on_chart(radii.std(axis=1), between=True),
    }


def _structure(radii: pd.Series) -> pd.Series:
    """Calculated radii less their own liquid-drop trend, which would end with their table."""
    radii = radii.dropna()
    Z, N = data.nuclei_of(radii).T
    size, asymmetry = np.cbrt(Z + N), (N - Z) / (Z + N)
    bulk = [size, size * asymmetry, size * asymmetry**2]
    terms = np.column_stack([*bulk, np.ones(len(Z)), asymmetry, 1 / size, Z / size])
    return radii - terms @ np.linalg.lstsq(terms, radii.to_numpy())[0]


def _on_chart(column: pd.Series, between: bool = False) -> np.ndarray:
    """A table's column on the whole chart. Beyond the table, the nearest entry carries on.

    With `between`, the table has even-even nuclei, and the others get their neighbours' mean.
    """
    grid, known = np.full(_SHAPE, np.nan), column.dropna()
    grid[tuple(data.nuclei_of(known).T)] = known
    if between:
        weights = np.outer([0.5, 1, 0.5], [0.5, 1, 0.5])
        total, count = (convolve(x, weights) for x in (np.nan_to_num(grid), 1.0 * ~np.isnan(grid)))
        grid = total / np.where(count > 0, count, np.nan)
    nearest = distance_transform_edt(np.isnan(grid), return_distances=False, return_indices=True)
    return grid[tuple(nearest)]
