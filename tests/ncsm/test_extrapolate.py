from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import nucjax as nj
from nucjax import pretrained
from nucjax.models.catalogue import MODELS
from nucjax.models.modelfile import StoredModel, read_model, save_model
from nucjax.ncsm.paper.samples import choose_frequencies


def test_diff_is_the_mean_and_spread_over_members_triples_and_orders(exponential_table):
    table = exponential_table(hw=(16, 20, 24, 28))
    result = nj.extrapolate(table, "diff")
    layers = read_model(MODELS["diff"].path).params["params"].values()
    window = table.pivot(index="hw", columns="nmax", values="value")[[6, 8, 10, 12]].to_numpy()
    predictions = []
    for triple in permutations(window, 3):
        x = np.diff(triple).reshape(1, 1, 9)
        for depth, layer in enumerate(layers):
            x = (np.maximum(x, 0) if depth else x) @ layer["kernel"] + layer["bias"][:, None]
        predictions.append(np.min(triple) + x.ravel())
    last = result.table.iloc[-1]
    assert result.table["nmax"].tolist() == [8, 10, 12]
    assert (last.value, last.sigma) == pytest.approx(
        (np.mean(predictions), np.std(predictions)), abs=1e-5
    )
    assert [last.low95, last.high95] == pytest.approx(np.quantile(predictions, [0.025, 0.975]))
    assert result.draws.shape == (3, 24_000)
    by_member = result.draws[-1].reshape(1000, -1).mean(axis=1)
    np.testing.assert_allclose(by_member, np.mean(predictions, axis=0), atol=1e-5)


@settings(max_examples=5)
@given(st.floats(-150, 20), st.integers(0, 99), st.sampled_from(["diff", "exponential"]))
def test_a_shift_carries_over_and_the_order_of_rows_does_not(exponential_table, shift, seed, model):
    table = exponential_table()
    moved = table.assign(value=table["value"] + shift).sample(frac=1, random_state=seed)
    before, after = (nj.extrapolate(rows, model).table for rows in (table, moved))
    np.testing.assert_allclose(after["value"], before["value"] + shift, atol=1e-5)
    np.testing.assert_allclose(after["sigma"], before["sigma"], atol=1e-5)


def test_diff_nears_the_limit_of_a_hamiltonian_that_it_never_saw():
    limit = nj.read_ncsm(pretrained.EXAMPLE)["limit"].iloc[0]
    table = nj.extrapolate(pretrained.EXAMPLE, "diff").table
    errors = abs(table["value"] - limit)
    assert (table["value"] < table["bound"]).all()
    assert errors.is_monotonic_decreasing and errors.iloc[-1] < 0.05


@given(st.floats(-150, -1), st.floats(0.1, 50), st.floats(0.05, 0.8))
def test_exponential_is_exact_on_an_exponential(limit, amplitude, rate):
    assume(limit + amplitude * np.exp(-10 * rate) < 0)  # a table without a bound state is refused
    nmax = np.arange(2, 11, 2)
    table = pd.DataFrame(
        {"nmax": nmax, "hw": 20, "value": limit + amplitude * np.exp(-rate * nmax)}
    )
    np.testing.assert_allclose(
        nj.extrapolate(table, "exponential").table["value"], limit, atol=1e-5
    )


def test_exponential_picks_its_frequency_and_error_as_defined():
    # Steps of -4 and -2 leave -2, and so on: the limits are -12, -11.4, -11 and -9.5.
    sequences = {16: (-4, -8, -10), 20: (-5, -9, -10.5), 24: (-2, -8, -10), 40: (-1.5, -7.5, -9)}
    rows = [(n, hw, e) for hw, es in sequences.items() for n, e in zip((2, 4, 6), es, strict=True)]
    result = nj.extrapolate(pd.DataFrame(rows, columns=["nmax", "hw", "value"]), "exponential")
    assert result.basis[0].frequencies == (20,)
    assert result.table.loc[0, "value"] == pytest.approx(-11.4)
    assert result.table.loc[0, "sigma"] == pytest.approx(0.6, rel=1e-3)


def test_exponential_has_no_estimate_where_steps_do_not_shrink():
    table = pd.DataFrame({"nmax": [2, 4, 6, 8], "hw": 20, "value": [-1.1, -1.2, -1.3, -1.35]})
    result = nj.extrapolate(table, "exponential")
    assert result.table["value"].isna().tolist() == [True, False]
    assert "Nmax 6: no estimate" in result.warnings[0]


@pytest.mark.parametrize(
    ("grid", "best", "expected"),
    [
        (np.arange(8, 41), 20, [14, 17, 20, 24, 28]),
        (np.arange(8, 41), 8, [8, 10, 11, 13, 16]),
        ([12, 14, 16, 20, 24, 28, 32], 32, [16, 20, 24, 28, 32]),
        ([5, 20, 80], 20, [5, 20, 80]),
    ],
)
def test_frequencies_span_a_factor_of_two_around_the_minimum(grid, best, expected):
    assert choose_frequencies(pd.Series(abs(np.array(grid) - best), grid)) == expected


def test_options_select_the_data_but_the_bound_sees_every_frequency(exponential_table):
    tables = [exponential_table(hw=(14, 16, 20, 24), nucleus=name) for name in ("6Li", "6He")]
    result = nj.extrapolate(pd.concat(tables), "diff", nmax=10, hw=[14, 16, 24], nucleus="he6")
    assert result.table[["nucleus", "nmax"]].to_numpy().tolist() == [["6He", 8], ["6He", 10]]
    assert result.basis[-1].frequencies == (14, 16, 24)
    assert result.table["bound"].iloc[-1] == pytest.approx(-30 + 8 * np.exp(-4))


def test_a_ragged_grid_gives_a_null_row_and_says_why(exponential_table):
    table = pd.concat([exponential_table(), exponential_table(nmax=[14], hw=[20])])
    result = nj.extrapolate(table, ["diff", "exponential"])
    assert result.table.groupby("method")["value"].count().to_dict() == {
        "diff": 3,
        "exponential": 5,
    }
    assert any("Nmax 14: no estimate" in text and "at 2 more" in text for text in result.warnings)
    is_diff = result.table["method"] == "diff"
    centres = np.where(is_diff, result.draws.mean(axis=1), np.median(result.draws, axis=1))
    np.testing.assert_allclose(centres, result.table["value"])


def test_a_hole_and_a_minimum_at_the_edge_are_named(exponential_table):
    table = exponential_table(hw=(8, 10, 12, 14, 16)).query("not (nmax == 6 and hw == 12)")
    warnings = "\n".join(nj.extrapolate(table).warnings)
    assert "hw 12 has a gap at Nmax 6" in warnings
    assert "edge of the frequencies" in warnings


def test_two_camps_of_networks_bring_a_warning(tmp_path, exponential_table):
    params, record = read_model(MODELS["diff"].path)
    params["params"]["layer_3"]["bias"][:500] -= 2
    save_model(tmp_path / "split.npz", StoredModel(params, record))
    result = nj.extrapolate(exponential_table(), tmp_path / "split.npz")
    assert "at Nmax 8, 10, 12: the predictions have several peaks" in result.warnings[-1]

    save_model(tmp_path / "odd.npz", StoredModel(params, record | {"members": 7}))
    with pytest.raises(nj.InputError, match="no usable extrapolation model"):
        nj.extrapolate(exponential_table(), tmp_path / "odd.npz")


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda t: t.query("hw < 24"), "need 3 frequencies .* table has 2"),
        (lambda t: t.query("nmax < 8"), "Supply the results at Nmax 8"),
        (lambda t: t.assign(nmax=t["nmax"] - 2).query("nmax < 8"), "at Nmax 8"),
        (lambda t: t.query("nmax != 10"), "jumps from 8 to 12"),
        (lambda t: t.assign(value=t["value"].mask(t.index == 10, -20)), "row 10: .* rises"),
        (lambda t: t.assign(value=-t["value"]), "binding energies"),
        (lambda t: t.replace({"nmax": {12: 11}}), "even and odd"),
        (lambda t: t.assign(observable="rp"), "takes energies alone"),
        (lambda t: t.assign(value=t["value"] + 32), "If they are radii"),
    ],
)
def test_an_unusable_table_says_what_to_supply(exponential_table, spoil, message):
    with pytest.raises(nj.InputError, match=message):
        nj.extrapolate(spoil(exponential_table()), "diff")


def test_real_lithium_6(real_tables):
    table = nj.extrapolate(real_tables / "6Li_daejeon16.csv", "diff").table
    assert table["nmax"].tolist() == [8, 10, 12, 14, 16, 18]
    assert table["bound"].iloc[-1] == pytest.approx(-31.977, abs=1e-3)
    assert (table["value"] < table["bound"]).all()
    assert table["value"].iloc[-1] == pytest.approx(-32.02, abs=0.05)
