from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax import pretrained
from nucjax.cli.ncsm_text import of_extrapolation
from nucjax.models.catalogue import MODELS
from nucjax.models.modelfile import StoredModel, read_model, save_model
from studies import ncsm_paper


@pytest.mark.parametrize(("model", "unit"), [("abs", 1), ("abs-per-nucleon", 6)])
def test_abs_is_the_mean_over_members_and_orders_of_the_raw_energies(
    exponential_table, model, unit
):
    table = exponential_table(nmax=range(2, 9, 2))
    last = nj.extrapolate(table, model, nucleus="6Li").table.iloc[-1]
    layers, predictions = read_model(MODELS[model].path).params["params"].values(), []
    for triple in permutations(table.pivot(index="hw", columns="nmax", values="value").to_numpy()):
        x = np.reshape(triple, (1, 1, 12)) / unit
        for depth, layer in enumerate(layers):
            x = (np.maximum(x, 0) if depth else x) @ layer["kernel"] + layer["bias"][:, None]
        predictions.append(unit * x.ravel())
    expected = (np.mean(predictions), np.std(predictions))
    assert (last.value, last.sigma) == pytest.approx(expected, abs=1e-3)


def test_abs_reaches_oxygen_and_refuses_deeper_energies(exponential_table):
    oxygen = exponential_table().eval("value = value - 118")
    assert nj.extrapolate(oxygen, "abs").table["value"].iloc[-1] == pytest.approx(-148, abs=0.3)
    with pytest.raises(nj.InputError, match="never seen energies below -160"):
        nj.extrapolate(oxygen.eval("value = value - 20"), "abs")


def test_abs_per_nucleon_needs_the_nucleus(exponential_table):
    with pytest.raises(nj.InputError, match="--nucleus"):
        nj.extrapolate(exponential_table(), "abs-per-nucleon")


def test_an_estimate_above_the_bound_is_marked(exponential_table, tmp_path):
    params, record = read_model(MODELS["diff"].path)
    params["params"]["layer_3"]["bias"] += 1
    save_model(tmp_path / "high.npz", StoredModel(params, record))
    result = nj.extrapolate(exponential_table(), tmp_path / "high.npz")
    assert "IMPOSSIBLE" in of_extrapolation(result).splitlines()[0]
    assert "the estimate is impossible" in result.warnings[-1]


def test_the_figure_shows_each_sequence_estimate_and_bound(exponential_table, tmp_path):
    table = exponential_table(interaction="$\\oops")
    result = nj.extrapolate(table, ["diff", "exponential"])
    figure = nj.plot(result)
    figure.savefig(tmp_path / "figure.pdf")
    sequences, *panels = figure.axes
    assert sequences.get_title() == r"\$\oops"
    assert [list(line.get_ydata()) for line in sequences.lines] == [
        list(rows["value"]) for _, rows in table.groupby("hw")
    ]
    for axes, (method, rows) in zip(panels, result.table.groupby("method"), strict=True):
        assert axes.get_title() == method
        assert [bar.lines[0].get_ydata()[0] for bar in axes.containers] == list(rows["value"])
        dashed = [line.get_ydata()[0] for line in axes.lines if line.get_linestyle() == "--"]
        assert dashed == list(rows["bound"])


def test_a_figure_of_many_states_shows_the_lowest_and_says_so(exponential_table):
    tables = [exponential_table(state=f"x{i}").eval(f"value = value + {i}") for i in range(13)]
    figure = nj.plot(nj.extrapolate(tables, "exponential"))
    assert figure.get_suptitle() == "The first 12 of 13 states"
    assert [axes.get_title() for axes in figure.axes[::2]] == [f"x{i}" for i in range(12)]


def test_a_survey_trains_each_missing_model_once(monkeypatch, tmp_path):
    trained = []

    def quick_training(mode, protocol, filter, progress):
        trained.append((mode, filter, protocol.members))
        return read_model(MODELS[mode].path)

    monkeypatch.setattr(ncsm_paper, "train_extrapolator", quick_training)
    result, _ = (ncsm_paper.survey(pretrained.EXAMPLE, tmp_path, members=3) for _ in range(2))
    assert trained == [(mode, letter, 3) for mode in ("abs", "diff") for letter in "bc"]
    assert set(result.table["method"]) >= {"abs (a)", "diff (c)", "exponential", "infrared"}
    assert [axes.get_title() for axes in ncsm_paper.survey_figure(result).axes[1:]] == [
        "ABS",
        "DIFF",
    ]


def test_scores_count_what_a_hand_calculation_does():
    cases = pd.DataFrame(
        {"value": [-1.1, -0.7, np.nan], "error": [0.1, 0.3, np.nan], "sigma": [0.2, 0.2, np.nan]}
    ).assign(method="m", nmax=8, bound=-0.9)
    assert ncsm_paper.scores(cases, ["method"]).loc["m"].tolist() == [3, 2, 200, 200, 200, 1, 2, 1]
