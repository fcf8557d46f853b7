"""The solver's measured accuracy, as the manual quotes it.

Usage: python experiments/check_few_body.py flow | truncation | limits NUCLEUS COUNT
"""

import sys

import pandas as pd

from nucjax.fewbody import wide_set
from studies import solver_checks as checks

match sys.argv[1:]:
    case ["flow"]:
        names = "emn-n3lo-500 emn-n4lo-550 sms-n2lo-450 daejeon16 jisp16 minnesota"
        for name in names.split():
            print(checks.triton_against_alpha(name, [0.0, 0.02, 0.04, 0.08, 0.16]).round(4))
        for too_hard in ("sms-n3lo-500", "sms-n3lo-550"):
            print(checks.triton_against_alpha(too_hard, [0.0, 0.04]).round(4))
    case ["truncation"]:
        for nucleus, quanta in (("3H", (34,)), ("4He", (20, 20, 20, 20)), ("4He", (24, 24, 24))):
            for alpha in (0.0, 0.04):
                shift = checks.parent_space_effect(nucleus, "emn-n4lo-550", alpha, quanta)
                print(f"{nucleus}, quanta {quanta}, alpha {alpha}: {1000 * shift:+.1f} keV")
    case ["limits", nucleus, count]:
        table = pd.concat([wide_set.read_training(), wide_set.read_reserved()])
        found = checks.against_longer_runs(table, nucleus, int(count))
        print(found.round(4).to_string())
        print(found.groupby("observable")["miss_in_errors"].agg(["size", "median", "max"]))
    case _:
        sys.exit(__doc__)
