"""Descriptors from microscopic calculations: HFB-24, ten density functionals and FRDM2012."""

import numpy as np
import pandas as pd
from scipy.ndimage import gaussian_filter

from nucjax.radii import data
from nucjax.radii.process.chart import on_chart

SKYRME = ("SKMS", "SKP", "SLY4", "SV", "UNEDF0", "UNEDF1")
FUNCTIONALS = (*SKYRME, "ME2", "MEdelta", "NL3S", "PC1")


def microscopic() -> dict[str, np.ndarray]:
    models, functionals = data.mass_models(), data.functionals()
    radii = pd.DataFrame({name: _structure(functionals[f"radius_{name}"]) for name in FUNCTIONALS})
    shapes = functionals[[f"beta2_{name}" for name in FUNCTIONALS]] ** 2
    return {
        "hfb_radius": gaussian_filter(on_chart(_structure(models["radius"])), 1.2),
        "deformation_energy": gaussian_filter(on_chart(models["deformation_energy"]), 1.0),
        "spin": on_chart(models["spin"]),
        "beta3_squared": gaussian_filter(on_chart(models["beta3"] ** 2), 1.2),
        "skyrme_radius": on_chart(radii[list(SKYRME)].mean(axis=1), between=True),
        "functional_beta2_squared": on_chart(shapes.mean(axis=1), between=True),
        # The functionals disagree where shapes compete.
        "functional_spread": on_chart(radii.std(axis=1), between=True),
    }


def _structure(radii: pd.Series) -> pd.Series:
    """Calculated radii less their own liquid-drop trend, which would end with their table."""
    radii = radii.dropna()
    Z, N = data.nuclei_of(radii).T
    size, asymmetry = np.cbrt(Z + N), (N - Z) / (Z + N)
    bulk = [size, size * asymmetry, size * asymmetry**2]
    terms = np.column_stack([*bulk, np.ones(len(Z)), asymmetry, 1 / size, Z / size])
    return radii - terms @ np.linalg.lstsq(terms, radii.to_numpy())[0]
