"""Set each method's estimates beside the known limits of other groups' NCSM tables.

Usage: python experiments/real_tables.py FOLDER, which holds limits.csv and NUCLEUS_INTERACTION.csv.
"""

import sys
from pathlib import Path

import pandas as pd

import nucjax as nj

folder = Path(sys.argv[1])
# The 3H table has a single frequency, too few for the networks.
limits = pd.read_csv(folder / "limits.csv").query("observable == 'energy' and nucleus != '3H'")
files = [folder / f"{row.nucleus}_{row.interaction}.csv" for row in limits.itertuples()]
cases = nj.extrapolate(files, ["diff", "exponential"], nmax=12).table.query("nmax >= 8")
cases = cases.merge(limits[["nucleus", "interaction", "limit", "uncertainty"]])
cases["error_kev"] = 1000 * abs(cases["value"] - cases["limit"])
cases["sigma_kev"] = 1000 * cases["sigma"]
cases["within_1_sigma"] = cases["error_kev"] <= cases["sigma_kev"]
cases["within_2_sigma"] = cases["error_kev"] <= 2 * cases["sigma_kev"]
cases["nuclei"] = cases["nucleus"].map(lambda name: "A = 6" if name[0] == "6" else "A <= 4")

print(cases[["nucleus", "interaction", "method", "nmax", "value", "sigma", "limit"]].to_string())
summary = {"value": "count", "error_kev": "mean", "sigma_kev": "mean"}
summary |= {"within_1_sigma": "sum", "within_2_sigma": "sum"}
print(cases.groupby(["nuclei", "method"]).agg(summary).rename(columns={"value": "cases"}).round())
