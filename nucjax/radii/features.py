"""The paper's inputs and its smooth formula. Nuclei are arrays (rows, 2) of Z and N."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from nucjax.radii import data

PROTON_MAGIC = (2, 6, 14, 28, 50, 82, 114)
NEUTRON_MAGIC = (2, 8, 14, 28, 50, 82, 126, 184)

# The paper defines the last three. D4 to D6 are our reading of the works that it compares with.
INPUT_SETS = {
    "d4": ("Z", "A", "delta", "P"),
    "d5": ("Z", "A", "I2", "delta", "P"),
    "d6": ("Z", "A", "I2", "delta", "P", "mercury"),
    "d8": ("Z", "A", "I2", "delta", "Pstar", "nu_n", "nu_p", "mercury"),
    "p": ("Z", "A", "I2", "delta", "P", "nu_n", "nu_p", "beta2", "beta4", "mercury"),
    "pstar": ("Z", "A", "I2", "delta", "Pstar", "nu_n", "nu_p", "beta2", "beta4", "mercury"),
}


def formula_radius(nuclei: np.ndarray) -> np.ndarray:
    """Eq. (10) of the paper, in fm: the formula of Nerlo-Pomorska and Pomorski."""
    Z, N = nuclei.T
    A = Z + N
    return 0.966 * np.cbrt(A) * (1 - 0.182 * (N - Z) / A + 1.652 / A)


def paper_features(nuclei: np.ndarray) -> pd.DataFrame:
    """Every input of `INPUT_SETS`: Eqs. (3) to (9). Both Casten factors are 0 if doubly magic."""
    Z, N = nuclei.T
    nu_p, nu_n = valence(Z, PROTON_MAGIC), valence(N, NEUTRON_MAGIC)
    shape = data.rows_at(data.deformations(), nuclei)
    return pd.DataFrame(
        {
            "Z": Z,
            "A": Z + N,
            "I2": ((N - Z) / (Z + N)) ** 2,
            "delta": 1 - Z % 2 - N % 2,
            "P": casten_factor(nu_p, nu_n),
            "Pstar": nu_p + nu_n - np.log(np.maximum(nu_p + nu_n, 1)),
            "nu_n": nu_n,
            "nu_p": nu_p,
            "beta2": shape["beta2"].to_numpy(),
            "beta4": shape["beta4"].to_numpy(),
            "mercury": is_staggering_mercury(Z, N),
        },
        dtype=float,
    )


def valence(count: np.ndarray, magic: Sequence[int]) -> np.ndarray:
    """The particles or holes up to the nearest magic number."""
    return abs(count[..., None] - np.array(magic)).min(axis=-1)


def casten_factor(nu_p: np.ndarray, nu_n: np.ndarray) -> np.ndarray:
    return nu_p * nu_n / np.maximum(nu_p + nu_n, 1)


def is_staggering_mercury(Z: np.ndarray, N: np.ndarray) -> np.ndarray:
    return (Z == 80) & np.isin(Z + N, (181, 183, 185))
