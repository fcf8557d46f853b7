"""Error and coverage of the radius models on nuclei that their fit did not see."""

import pandas as pd
import typer

from nucjax.radii.process.training import measurements_in_range
from studies import radii_validation as validation


def main(models: list[str], forward: bool = True, held_out: bool = True, toy: bool = False):
    """MODELS are default, pstar, p or formula. Each test refits from scratch.

    Develop with --no-forward: the forward test is worth something only if it decides nothing.
    --toy takes the elements from thallium to bismuth, and two steps of each fit.
    """
    rows = measurements_in_range().query("81 <= Z <= 83" if toy else "Z > 0")
    for model in models:
        fit = validation.fit_with(model, 2 if toy else None)
        if forward and not toy:
            print(
                f"\n{model}, fresh values\n{validation.fresh_test(fit, rows).round(4).to_string()}"
            )
        tests = [validation.forward_test(fit, rows)] if forward else []
        tests += [validation.held_out_tests(fit, rows[rows["in_2013"]])] if held_out else []
        predictions = pd.concat(tests, ignore_index=True)
        print(f"\n{model}\n{validation.scores(predictions).to_string()}")
        print(f"\nThe largest errors of radii\n{validation.largest_errors(predictions)}")
        if model == "default":
            scales = predictions.groupby(["test", "quantity"]).apply(validation.best_scale)
            print(f"\nThe best scale of the tails\n{scales.unstack().round(2)}")


typer.run(main)
