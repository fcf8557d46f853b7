import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import ndtri

import nucjax as nj
from nucjax import pretrained
from nucjax.cli.ncsm_text import of_extrapolation
from nucjax.models.catalogue import MODELS
from nucjax.models.modelfile import StoredModel, read_model, save_model
from nucjax.ncsm.default import correlation
from nucjax.ncsm.default.fitting import calibration, sets, training
from nucjax.ncsm.default.network import deviate_of
from nucjax.ncsm.default.predictor import CALIBRATED_LEVELS, SPIN_STRENGTHS
from nucjax.ncsm.default.windows import P_SHELL
from nucjax.pshell import dataset, runs
from studies import default_report, known

ESTIMATE = ["value", "low68", "high68", "low95", "high95"]
FREQUENCIES = (14, 16, 20, 24, 28)


@pytest.fixture(scope="module")
def helium():
    return nj.read_ncsm(pretrained.EXAMPLE).drop(columns="limit")


@pytest.fixture(scope="module")
def wide():
    return pd.read_csv(pretrained.WIDE_SET)


def last(table, **options):
    return nj.extrapolate(table, **options).table.iloc[-1]


@settings(max_examples=8)
@given(st.floats(-500, 0), st.floats(0.1, 20), st.integers(0, 99))
def test_shift_and_scale_carry_over_and_the_order_of_rows_does_not(helium, shift, scale, seed):
    moved = helium.assign(value=scale * helium["value"] + shift).sample(frac=1, random_state=seed)
    before, after = (nj.extrapolate(rows).table for rows in (helium, moved))
    np.testing.assert_allclose((after[ESTIMATE] - shift) / scale, before[ESTIMATE], atol=1e-4)


@settings(max_examples=15)
@given(st.sets(st.sampled_from([12, 14, 16, 20, 24, 28, 32]), min_size=1))
def test_every_draw_lies_below_the_bound_of_all_frequencies(helium, frequencies):
    result = nj.extrapolate(helium, hw=list(frequencies))
    assert result.table["bound"].iloc[-1] == helium["value"].min()
    assert not (result.draws.max(axis=1) > result.table["bound"] + 1e-9).any()
    assert result.table["value"].notna().iloc[-1] or max(frequencies) < 16


@pytest.mark.parametrize(("observable", "value"), [("energy", -28.296), ("rp", 1.457)])
def test_a_converged_table_returns_its_own_value(exponential_table, observable, value):
    row = last(exponential_table().assign(value=value, observable=observable))
    assert value - 0.005 < row.low95 <= row.high95 < value + 0.005
    assert row.high95 - row.low95 > 9e-4, "the table has only three decimals"


def test_the_rounding_of_a_table_is_part_of_its_interval(helium):
    coarse = helium.assign(value=helium["value"].round(2))
    # The same steps, in a table that does not look rounded.
    rounded, exact = last(coarse), last(coarse.assign(value=coarse["value"] - 1e-5))
    assert rounded.high68 - rounded.low68 > exact.high68 - exact.low68 + 0.005


def test_frequencies_beyond_those_of_training_change_nothing(exponential_table):
    near, far = (last(exponential_table(hw=(*FREQUENCIES, *more))) for more in ((), (4, 6, 60, 80)))
    assert near[ESTIMATE].tolist() == pytest.approx(far[ESTIMATE].tolist(), abs=1e-3)


def test_less_data_gives_a_wider_interval_and_advice(helium):
    width = lambda row: row.high95 - row.low95  # noqa: E731
    single = nj.extrapolate(helium.query("hw == 24 and nmax >= 8"))
    assert width(single.table.iloc[-1]) > width(last(helium))
    assert "hw 19 and 30 would help most" in single.warnings[0]
    assert width(last(helium, nmax=6)) > 3 * width(last(helium))
    assert "edge" in nj.extrapolate(helium.query("hw <= 16")).warnings[0]


def test_a_table_without_convergence_is_declined(exponential_table):
    result = nj.extrapolate(exponential_table().eval("value = -20 - nmax - hw / 100"))
    assert result.table["value"].isna().all()
    assert "compute Nmax 14" in result.warnings[-1]


def test_odd_nmax_is_treated_like_the_even_one_below(helium):
    odd = nj.extrapolate(helium.eval("nmax = nmax + 1")).table
    assert odd["nmax"].tolist() == [5, 7, 9, 11, 13]
    pd.testing.assert_frame_equal(odd[ESTIMATE], nj.extrapolate(helium).table[ESTIMATE])


@pytest.mark.parametrize("model", ["default", "diff", "abs", "exponential"])
def test_a_fixed_ultraviolet_cutoff_is_interpolated(exponential_table, model):
    cutoffs = np.geomspace(130, 520, 9)
    rows = [exponential_table([n], np.round(cutoffs / (n + 3.5), 2)) for n in range(4, 13, 2)]
    result = nj.extrapolate(rows, model)
    used = result.basis[-1].frequencies
    lowest = rows[-3 if model == "default" else -4]  # the smallest Nmax that it cannot do without
    assert lowest["hw"].min() <= min(used) <= max(used) <= rows[-1]["hw"].max()
    direct = last(exponential_table(range(4, 13, 2), rows[-1]["hw"].iloc[3:]), model=model)
    assert result.table["value"].iloc[-1] == pytest.approx(direct.value, abs=0.02)
    assert "interpolated" in result.warnings[0]


def test_a_solved_radius_is_closer_than_any_computed_one_far_from_the_crossing():
    table = nj.solve("3H", "emn-n3lo-500", srg=0.05, hw=[10, 12, 15, 18, 22], nmax=10)
    limit = nj.solve("3H", "emn-n3lo-500", srg=0.05, hw=14, nmax=40).query("observable == 'rp'")
    result = nj.extrapolate(table, observable="rp")
    row = result.table.iloc[-1]
    assert (row.unit, row.observable, np.isnan(row.bound)) == ("fm", "rp", True)
    assert row.low95 < limit["value"].iloc[-1] < row.high95 < row.low95 + 0.25
    unlabelled = table.query("observable == 'rp'").drop(columns="observable")
    assert last(unlabelled, observable="rp").value == row.value
    assert nj.plot(result).axes[0].get_ylabel() == "$r_p$ (fm)"


def test_a_soft_helium_at_nmax_4_gets_no_tail_of_a_hard_core():
    table = nj.solve("4He", "daejeon16", hw=[11, 14, 17, 21, 26], nmax=16)
    row, limit = last(table, nmax=4), table.query("observable == 'energy'")["value"].min()
    assert 1.15 * limit < row.low95 < limit < row.high95


def test_an_excitation_energy_is_the_difference_of_correlated_draws(exponential_table):
    ground = exponential_table(hw=FREQUENCIES, nucleus="12C")
    table = [ground, ground.assign(state="2+1", value=1.2 * ground["value"] + 10)]
    both, result = (nj.extrapolate(table, observable=name) for name in ("energy", "excitation"))
    lowest, excited = both.draws[both.table["nmax"] == 12]
    np.testing.assert_allclose(result.draws[-1], excited - lowest)
    assert result.table["value"].iloc[-1] == pytest.approx(4, abs=0.05)
    assert "resonance" in of_extrapolation(
        result
    ) and "No real table has tested" in of_extrapolation(result)
    assert nj.plot(result).axes[0].get_ylabel() == "$E_x$ (MeV)"


def test_the_other_parity_is_measured_from_the_nmax_below(exponential_table):
    ground = exponential_table()
    table = [ground, ground.assign(state="1-1", nmax=ground["nmax"] + 1, value=ground["value"] + 5)]
    row = last(table, model="exponential", observable="excitation")
    assert (row.nmax, row.value) == (13, pytest.approx(5))


def deviates(state, place, smoothness=3, forces="abcde"):
    """Of five interactions, since one's 6000 draws leave a correlation uncertain by 0.013."""
    labels = {"nucleus": "6Li", "state": state, "observable": "energy"}
    traits = np.array([0.6, 0, 0.8, 0, 0]) * place
    levels = [
        correlation.levels_of(labels | {"interaction": x}, traits, smoothness, (0.8, 1.5))
        for x in forces
    ]
    return ndtri(np.concatenate(levels))


@given(st.floats(-8, 2), st.floats(0, 4))
def test_the_correlation_of_two_series_falls_as_their_traits_differ(place, distance):
    x = distance / 1.5
    for smoothness, matern in {1: np.exp(-x), 3: (1 + 3**0.5 * x) * np.exp(-(3**0.5) * x)}.items():
        pair = deviates("gs", place, smoothness), deviates("3+1", place + distance, smoothness)
        assert np.corrcoef(pair)[0, 1] == pytest.approx(0.8 * matern, abs=0.03)
    assert abs(np.corrcoef(pair[0], deviates("gs", place, forces="vwxyz"))[0, 1]) < 0.05


def test_the_fit_recovers_the_correlation_of_the_draws():
    states = [
        pd.DataFrame({"deviate": deviates(state, place, forces="a"), "log_bar": place})
        for state, place in {"gs": 0.0, "a": 0.1, "b": 0.8, "c": 2.5}.items()
    ]
    cases = pd.concat(states).reset_index(names="hamiltonian")
    others = dict.fromkeys([*correlation.TRAITS[1:], "nmax", "realm", "limit_error"], 0)
    np.testing.assert_allclose(correlation.fit(cases.assign(**others)), [0.8, 1.5], rtol=0.15)


def test_calibration_recovers_known_factors_and_weighs_families_equally():
    normal = abs(deviate_of((np.arange(4000) + 0.5) / 4000))
    many = pd.DataFrame({"deviate": np.tile(2 * normal, 9), "family": "many", "step": 1})
    few = pd.DataFrame({"deviate": 0 * normal, "family": "few", "step": 1})
    deviates = pd.concat([many.assign(step=0), many, few]).assign(group=0)
    stretch = calibration.stretch_of(deviates)
    np.testing.assert_allclose(stretch[:, 0], 2, rtol=0.01)
    # Half of the weight is always inside, so the other half must hold 36.5% and 90%.
    ends = 2 * deviate_of(np.array([0.6827, 0.95])) / deviate_of(CALIBRATED_LEVELS)
    np.testing.assert_allclose(stretch[0, 1], ends, rtol=0.01)


def test_the_few_strengths_cannot_narrow_their_own_forecasts():
    normal = abs(deviate_of((np.arange(1000) + 0.5) / 1000))
    sizes = pd.DataFrame({"deviate": 2 * normal, "family": "a", "step": 2, "group": P_SHELL})
    strengths = sizes.assign(deviate=normal, group=SPIN_STRENGTHS)
    stretch = calibration.stretch_of(pd.concat([sizes, strengths]))
    np.testing.assert_allclose(stretch[SPIN_STRENGTHS, 2], 2, rtol=0.01)


@pytest.mark.parametrize(("risky", "allowance"), [(1.5, 0.5), (0.5, 0)])
def test_calibration_recovers_what_a_hidden_core_adds_and_never_narrows(risky, allowance):
    many, few = (abs(deviate_of((np.arange(n) + 0.5) / n)) for n in (800_000, 2000))
    usual = pd.DataFrame({"deviate": many, "core_risk": 0.0})
    low = pd.DataFrame({"deviate": risky * few, "core_risk": 1.0})
    deviates = pd.concat([usual, low]).assign(family="a", step=0, group=0)
    assert calibration.core_allowance_of(deviates) == pytest.approx(allowance, abs=0.01)


@pytest.mark.parametrize(("slope", "share"), [(0.25, 0.25), (0, 0), (-0.25, 0)])
def test_calibration_recovers_how_much_narrow_intervals_exaggerate(slope, share):
    rng = np.random.default_rng(0)
    log_span = rng.normal(2, 0.7, 40_000)
    miss = abs(rng.standard_normal(len(log_span))) * np.exp(-slope * log_span)
    deviates = pd.DataFrame({"log_span": log_span, "miss": miss, "group": 0, "step": 1})
    assert calibration.shrinkage_of(deviates)[0, 1] == pytest.approx([share, 2], abs=0.03)


def test_the_shipped_model_knows_the_shipped_sets_and_nothing_reserved(wide):
    data = read_model(MODELS["ncsm-default"].path).record["training_data"]
    assert data["sha256"] == sets.digest(data["runs"])
    seen = {(family, name) for family, names in data["runs"].items() for name in names.split()}
    assert seen <= set(dataset.read_training().groupby(["family", "run"]).groups)
    assert set(data["families"]) == {*wide["family"], *data["runs"]}
    assert not set(data["families"]) & set(pd.read_csv(pretrained.RESERVED_SET)["family"])


def test_the_printed_counts_are_those_of_the_shipped_model(real_tables):
    shipped = MODELS["ncsm-default"].path
    tests = default_report.real_tests(real_tables, shipped)
    assert tests == read_model(shipped).record["real_tests"]
    scored = known.extrapolated_cases(known.real_tables(real_tables))
    limits = pd.read_csv(real_tables / "limits.csv").query("observable == 'energy'")
    assert len(scored.groupby(["nucleus", "interaction"])) == len(limits)


@pytest.mark.parametrize(
    ("nucleus", "observable", "test"),
    [
        ("4He", "energy", "few-body energies"),
        ("7Li", "energy", "p-shell energies"),
        ("12C", "energy", None),
        ("7Li", "rp", None),
    ],
)
def test_the_output_claims_only_the_tests_that_fit_the_table(
    exponential_table, nucleus, observable, test
):
    table = exponential_table(nucleus=nucleus, observable=observable)
    table["value"] = table["value"] - 30 if observable == "energy" else -table["value"] / 12
    meaning = nj.extrapolate(table).basis[-1].uncertainty
    tests = nj.load_model("default").record["real_tests"]["limit"]
    assert ("{within_68} of {cases} cases".format(**tests[test]) if test else "No real") in meaning


@pytest.mark.slow
def test_training_adds_a_users_table_and_gives_a_usable_model(wide, monkeypatch, tmp_path):
    few = wide[wide["family"].isin(["chiral", "wells"]) & wide["member"].eq(0)]
    few.to_csv(tmp_path / "wide.csv", index=False)
    monkeypatch.setattr(pretrained, "WIDE_SET", tmp_path / "wide.csv")
    jobs = [job for job in runs.jobs() if job[:2] == ("chiral", 0)]
    monkeypatch.setattr(runs, "jobs", lambda: jobs)
    protocol = training.DEFAULT._replace(members=1, epochs=1, samples=25_600)
    model = training.train_default(protocol, data=[pretrained.EXAMPLE])
    assert "own" in model.record["training_data"]["families"]
    save_model(tmp_path / "own.npz", model)
    result = nj.extrapolate(pretrained.EXAMPLE, tmp_path / "own.npz")
    assert result.table["value"].iloc[-1] == pytest.approx(result.data["limit"].iloc[0], abs=0.05)
    assert "No real table" in of_extrapolation(result)

    save_model(tmp_path / "own.npz", StoredModel({"energy": model.params["energy"]}, model.record))
    with pytest.raises(nj.InputError, match="no usable extrapolation model"):
        nj.extrapolate(pretrained.EXAMPLE, tmp_path / "own.npz")
