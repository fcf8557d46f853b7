"""The solver's measured accuracy, as the manual quotes it.

Usage: python experiments/check_few_body.py flow | tritons FAMILY | truncation | limits NUCLEUS N
"""

import sys

import pandas as pd

from nucjax.fewbody import wide_set
from studies import solver_checks as checks

match sys.argv[1:]:
    case ["flow"]:
        names = "emn-n3lo-500 emn-n4lo-550 sms-n2lo-450 sms-n4lo+-550 daejeon16"
        for name in names.split():
            print(checks.triton_against_alpha(name, [0.0, 0.04, 0.16]).round(4))
    case ["tritons", family]:
        print(checks.fitted_tritons(family).round(4).to_string())
    case ["truncation"]:
        for name, alpha in (
            ("sms-n2lo-450", 0.08),
            ("sms-n4lo+-550", 0.08),
            ("sms-n2lo-450", 0.16),
        ):
            print(name, alpha, checks.parent_space_effects(name, alpha).round(3), sep="\n")
    case ["limits", nucleus, count]:
        table = pd.concat([wide_set.read_training(), wide_set.read_reserved()])
        found = checks.against_longer_runs(table, nucleus, int(count))
        print(found.round(4).to_string())
        print(found.groupby("observable")["miss_in_errors"].agg(["size", "median", "max"]))
    case _:
        sys.exit(__doc__)
