"""Score the default on M1 strengths of our own solver, with forces that it never saw."""

import pandas as pd
import typer

import nucjax as nj
from nucjax.table import STATE
from studies.known import within

# The nucleus, the force, its SRG flow parameter, the frequencies and the levels.
RUNS = [
    ("6Li", "daejeon16", 0, [10, 12.5, 15, 20, 25], ["1+1", "0+1 T=1", "2+1", "2+1 T=1"]),
    ("6Li", "emn-n3lo-500", 0.04, [16, 20, 24, 28], ["1+1", "0+1 T=1"]),
    ("7Li", "daejeon16", 0, [12.5, 15, 20], ["3/2-1", "1/2-1"]),
    ("7Be", "jisp16", 0, [17.5, 20, 25], ["3/2-1", "1/2-1"]),
    ("6Li", "jisp16", 0, [15, 17.5, 20, 25], ["1+1", "0+1 T=1"]),
    ("6Li", "sms-n2lo-450", 0.08, [14, 17, 20, 24], ["1+1", "0+1 T=1"]),
    ("7Li", "emn-n2lo-500", 0.08, [17, 20, 24], ["3/2-1", "1/2-1"]),
]


def main(nmax: int = 8, run: list[int] | None = None):
    """Print the forecasts of the largest Nmax, and the limits. Strengths are in mu_N^2.

    --run 0 takes only the first run.
    """
    table = pd.concat(
        nj.solve(nucleus, force, srg=srg, hw=hw, nmax=nmax, level=levels).round({"value": 6})
        for nucleus, force, srg, hw, levels in (RUNS[i] for i in run or range(len(RUNS)))
    )
    checks = nj.backtest(table, observable="bm1")
    cases = checks.table.assign(last=checks.computed_at("nmax")).query("target_nmax == @nmax")
    cases = cases.eval("error = abs(value - computed)").eval("of_last = abs(last - computed)")
    cases = cases.join(within(cases, "computed"))
    means = dict.fromkeys(["computed", "sigma", "error", "of_last"], "mean")
    scores = cases.groupby([*STATE, "nmax"]).agg(
        means | {"within_68": "sum", "within_95": "sum", "hw": "count"}
    )
    limits = nj.extrapolate(table, observable="bm1").table
    limits = limits.set_index([*STATE, "nmax"])[["value", "sigma", "low95", "high95"]]
    for each in (scores, limits):
        print(each.to_string(float_format="{:.5g}".format), end="\n\n")
    print(*checks.warnings, sep="\n")


typer.run(main)
