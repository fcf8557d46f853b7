"""Error and coverage of every radius model on held-out nuclei. Each test refits from scratch."""

import pandas as pd

from nucjax.radii import data
from nucjax.radii.process.training import measurements_in_range
from nucjax.studies import radii_validation as validation

train, later = data.split("train"), data.split("validation")
light = measurements_in_range().query("split == 'light'")

for model in ("default", "pstar", "p", "formula"):
    # Only the default is fitted to light nuclei, here as in the shipped model.
    also = light if model == "default" else None
    predictor = validation.predict_with(model)
    held_out = validation.predict_held_out(predictor, train, also)
    new = predictor(pd.concat([train, also]), later).assign(test="validation")
    scores = pd.concat([held_out, new]).groupby("test").apply(validation.score)
    print(f"\n{model}\n{scores.round(4)}", flush=True)
    if model == "default":
        print(f"Fitted to these errors: {validation.fit_tails(held_out)}")
        print(f"Largest errors at chain ends:\n{validation.largest_errors(held_out, 'chain ends')}")
        print(f"Largest errors of elements:\n{validation.largest_errors(held_out, 'elements')}")

held_out = validation.predict_held_out(validation.predict_with("default"), light, train)
print(f"\ndefault, light nuclei\n{held_out.groupby('test').apply(validation.score).round(4)}")
