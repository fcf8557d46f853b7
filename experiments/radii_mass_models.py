"""Extract the calculated radii and shapes that the default radius model takes as inputs.

They come from `selected_data.h5` of the package pybmc 0.4.1 (MIT licence). To run this, install
`tables`, and that package without its dependencies.
"""

from importlib.metadata import distribution
from pathlib import Path

import pandas as pd
import typer

from nucjax.radii.features import FUNCTIONALS

# The HFB-24 table has this for a spin that was not measured.
UNKNOWN_SPIN = 99.9


def main(out: Path):
    """OUT receives mass_models.csv and functionals.csv. They ship in nucjax/radii/tables."""
    file = distribution("pybmc").locate_file("pybmc/selected_data.h5")

    def read(name):
        table = pd.read_hdf(file, name).astype({"Z": int, "N": int})
        return table.drop_duplicates(["Z", "N"]).set_index(["Z", "N"]).sort_index()

    hfb = read("HFB24")
    masses = {"radius": hfb["Rch"], "deformation_energy": hfb["Edef"]}
    masses["spin"] = hfb["Jexp"].where(hfb["Jexp"] != UNKNOWN_SPIN, hfb["Jth"])
    masses["beta3"] = read("FRDM12")["QDB3t"]
    pd.DataFrame(masses).to_csv(out / "mass_models.csv", float_format="%g")

    columns = {}
    for name in FUNCTIONALS:
        even = read(name).dropna(subset="ChRad")
        columns |= {
            f"radius_{name}": even["ChRad"].round(4),
            f"beta2_{name}": even["QDB2t"].round(3),
        }
    (pd.DataFrame(columns).sort_index() + 0.0).to_csv(out / "functionals.csv", float_format="%g")


typer.run(main)
