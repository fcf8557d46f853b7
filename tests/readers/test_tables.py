import bz2
import gzip
import io
import lzma
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import nucjax as nj
from nucjax.readers.cells import files
from nucjax.readers.cells import rows as cells
from nucjax.readers.reading import read
from nucjax.table import OBSERVABLES, SERIES

POINTS = [
    (2, 12.5, -20.25),
    (2, 15.0, -21.75),
    (4, 12.5, -22.5),
    (4, 15.0, -23.25),
    (6, 12.5, -23.5),
    (6, 15.0, -23.75),
]


def long(header, row="{n},{w},{e}"):
    return "".join([f"{header}\n", *(row.format(n=n, w=w, e=e, b=-e) + "\n" for n, w, e in POINTS)])


CLEAN = long("nmax,hw,value")
PIVOTED = "2,-20.25,-21.75\n4,-22.5,-23.25\n6,-23.5,-23.75\n"
TRANSPOSED = "12.5,-20.25,-22.5,-23.5\n15,-21.75,-23.25,-23.75\n"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="table.txt"):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return save


def points(table):
    return sorted(table[["nmax", "hw", "value"]].itertuples(index=False, name=None))


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN + CLEAN,
        CLEAN.rstrip(),
        long("Nmax,hw,E,note", "{n},{w},{e},\x1b[1m"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r").encode("utf-16"),
        ("Größen für 6Li\n" + CLEAN).encode("cp1252"),
        # gzip writes the time, so its bytes would give each worker another name for the test.
        *(pytest.param(x.compress(CLEAN.encode()), id=x.__name__) for x in (gzip, bz2, lzma)),
        long("Table 1 of 2\n\n N_max , HW,E [MeV],note\n# first", "{n}.0, {w},{e},ok\n,,,"),
        long("Nmax;ħΩ (MeV);Egs", "{n};{w};{e}").replace(".", ","),
        long("E\thbarOmega\tNMAX", "{e}D+00\t{w}\t{n}").replace("-", "\N{MINUS SIGN}"),
        long("Nmax\thw\tE", "{n}\t\t{w}\t{e}").replace("2\t\t", "2\t\t\t"),
        long("# Nmax  hw [MeV]  E (MeV)", "  {n}  {w}   {e}  # checked"),
        long("Nmax  hbar omega  Binding energy", "{n} {w} {e}"),
        long(r"$N_\mathrm{max}$ | $\hbar\Omega$ | $E_{gs}$", "{n} | {w} MeV | {e}"),
        long("# Nmax hw E"),
        long("force\tNmax\thw\tE", "N3LO 500\t{n}\t{w}\t{e}"),
        long(",,Nmax,hw,E", ",,{n},{w},{e}"),
        long("# energies against Nmax and hw for one state", "{n:2}{w:7.3f}{e:8.4f}"),
        long("", "{e} {w} {n}"),
        "Nmax,hw,E\n2,12.5,-20.25\n,15,-21.75\n4,12.5,-22.5\n,15,-23.25\n6,12.5,-23.5\n,15,-23.75",
        "# hw = 12.5\n2 -20.25\n4 -22.5\n6 -23.5\n\n# hw = 15\n2 -21.75\n4 -23.25\n6 -23.75\n",
        ",12.5,15\n" + PIVOTED,
        "Energies\nNmax\\hw,12.5,15\n" + PIVOTED + "Source: ours\n",
        "Nmax,hw=12.5,hw=15\n" + PIVOTED,
        "hw,12.5,15\nnmax,,\n" + PIVOTED,
        (",2,4,6\n" + TRANSPOSED).replace(",", ";").replace(".", ","),
        "hw (MeV),Nmax 2,Nmax 4,Nmax 6\n" + TRANSPOSED,
        ",0,2,4,6,8\n" + TRANSPOSED.replace(",-2", ",,-2", 1).replace("15,", "15,,"),
        ("2,4,6\n" + TRANSPOSED).replace(",", " "),
        ("# Nmax / hw,12.5,15\n" + PIVOTED).replace(",", "  "),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    reading = read(saved(text))
    assert points(reading.table) == POINTS
    assert set(reading.table["observable"]) == {"energy"} and not reading.warnings


@given(
    st.lists(st.integers(16, 90), min_size=2, max_size=6, unique=True),
    st.integers(0, 5),
    st.sampled_from([",", ";", "\t", " "]),
    st.permutations(["nmax", "hw", "value"]),
    st.booleans(),
)
def test_a_table_without_labels_is_read_right_or_refused(
    exponential_table, tmp_path_factory, doubled, first, delimiter, order, is_pivoted
):
    table = exponential_table(range(first, first + 8, 2), np.array(doubled) / 2).round(5)
    layout = table[order]
    if is_pivoted:
        side, top = (name for name in order if name != "value")
        layout = table.pivot(index=side, columns=top, values="value").rename_axis(index=None)
    path = tmp_path_factory.getbasetemp() / "unlabelled.txt"
    text = layout.to_csv(sep=delimiter, header=is_pivoted, index=is_pivoted)
    path.write_text(text)
    try:
        assert points(nj.read_ncsm(path)) == points(table)
    except nj.InputError as error:
        assert "--columns" in str(error) and not np.any(table["hw"] % 1)


def test_columns_settle_a_doubt(saved):
    path = saved(",10,12,14\n8,-5,-6,-6.5\n10,-6,-7,-7.5\n")
    with pytest.raises(nj.InputError, match="--columns nmax,hw if Nmax runs down"):
        nj.read_ncsm(path)
    assert points(nj.read_ncsm(path, columns="hw,nmax"))[0] == (10, 8, -5)
    wide = saved(long("", "{w} {n} 7 {e}"))
    with pytest.raises(nj.InputError, match="--columns"):
        nj.read_ncsm(wide)
    assert points(nj.read_ncsm(wide, columns=["hw", "Nmax", "_", "E"])) == POINTS


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (long("Nmax,hw,BE", "{n},{w},{b}"), "sign changed"),
        ("Binding energies\n,12.5,15\n" + PIVOTED.replace("-", ""), "sign changed"),
        (long("Nmax,hw,E [keV]", "{n},{w},{e}e3"), "from keV"),
        (long("Nmax,hw,E_calc"), "'E_calc' is taken as the total energy"),
        (CLEAN + "8,12.5,*****\n", r"line 8 is left out: its value is '*****'"),
        (CLEAN + "8,12.5,NaN\n", "line 8 is left out"),
        (CLEAN + "8,12.5\n", "line 8 is left out"),
        (CLEAN + "inf,12.5,-24\n", "line 8 is left out"),
        (long("", "{n} {w} {e}") + "8 15.000********\n", "line 8 is left out"),
        (long("", "{n} {w} {e}") + "8 1", "line 8 is left out"),
        (",12.5,15\n" + PIVOTED + "8,#DIV/0!,\n", "line 5, under 12.5 is left out"),
    ],
)
def test_what_is_converted_or_left_out_is_named(saved, text, warning):
    with pytest.warns(nj.InputWarning) as caught:
        assert points(nj.read_ncsm(saved(text))) == POINTS
    assert warning in str(caught[0].message)
    assert warning in nj.extrapolate(saved(text), "exponential").warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        long("", "{n} {w} {e:.4f}")[:-4],
        long("Nmax,hw,E", "{n},{w},{e:.5e}")[:-2],
        CLEAN[:-4],
        long("E,Nmax,hw", "{e},{n},{w}")[:-4],
        (",12.5,15\n" + PIVOTED)[:-5],
    ],
)
def test_a_last_cell_that_is_cut_off_is_left_out(saved, text):
    reading = read(saved(text))
    assert points(reading.table) == POINTS[:-1]
    assert f"line {len(text.split(chr(10)))} is left out" in reading.warnings[0]
    assert "cut off" in reading.warnings[0]


def test_gaps_in_aligned_columns_keep_their_place(saved):
    text = "hw       2       4       6\n12.5        -22.50  -23.50\n15  -21.75  -23.25\n"
    assert points(nj.read_ncsm(saved(text))) == POINTS[1:5]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no data"),
        ("nmax,hw,value\n", "no data"),
        (long("emax,hw,E"), "no column holds nmax"),
        (long("x,y,z"), "no known header.*--columns"),
        (long("nmax,hw,E,Egs", "{n},{w},{e},{e}"), "two columns hold energy"),
        (CLEAN + "8,12.5,-24(2)\n", "line 8: the value is"),
        (CLEAN + "8,12,5,-23,1\n", "line 8: 5 cells"),
        (CLEAN + "6.5,12.5,-23\n", "whole number"),
        (CLEAN + "6,0,-23\n", "hw is 0"),
        (CLEAN + "2,12.5,-20.3\n", "line 8: .* line 2"),
        (long("Nmax,hw,E", "{n},{w},{b}"), "binding energies"),
        (long("Nmax,hw,E", "{n},{w},{e}e3"), "keV"),
        (long("Nmax,hw,E (keV)"), "says keV"),
        (long("Nmax,hw,value", "{n},{w},2.{n}"), "radii, say --observable"),
        ("observable,nmax,hw,value\nexcitation,2,12,1\n", "them: excitation"),
        ("hw 2 4 6\n12.5 -22.5 -23.5\n", "unclear which are missing"),
        (bytes(range(256)), "neither text nor"),
        (b"PK\x03\x04 not a workbook", "damaged"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place(saved, text, message):
    with pytest.raises(nj.InputError, match=message):
        nj.read_ncsm(saved(text))


@pytest.mark.parametrize(
    ("title", "header", "labels"),
    [
        ("", "He4E,He4_Rptp", ["4He  gs energy", "4He  gs rp"]),
        ("", "E(6Li),E(6He)", ["6Li  gs energy", "6He  gs energy"]),
        ("", "E(JISP16),E_N3LO", [" JISP16 gs energy", " N3LO gs energy"]),
        ("# A=6, Z=2", r"E(Nmax),$\langle r_n^2\rangle^{1/2}$", ["6He  gs energy", "6He  gs rn"]),
        ("Z = 3; N = 4; interaction: V7", "E,Rptm", ["7Li V7 gs energy", "7Li V7 gs rm"]),
    ],
)
def test_headings_and_titles_give_labels(saved, title, header, labels):
    second = 2.1 if "energy" not in labels[1] else -21
    table = nj.read_ncsm(saved(f"{title}\nNmax,hw,{header}\n2,20,-20.5,{second}\n"))
    assert [" ".join(row) for row in table[SERIES].to_numpy()] == labels


def test_a_title_that_contradicts_the_name_is_named(saved):
    (warning,) = read(saved("# 6Li\n" + CLEAN, "12C_scan.csv")).warnings
    assert "title says nucleus 6Li" in warning and "name says 12C" in warning
    assert not read(saved("# 12C, hw=20\n" + CLEAN, "12C_hw24.csv")).warnings


def test_a_limit_belongs_to_one_column(saved):
    table = nj.read_ncsm(saved("Nmax,hw,rp,E,limit\n2,20,1.5,-20,-28\n"))
    assert table.dropna()[["observable", "limit"]].values.tolist() == [["energy", -28]]
    reading = read(saved("Nmax,hw,rp,rn,limit\n2,20,1.5,1.6,1.7\n"))
    assert "limit" not in reading.table and "which column" in reading.warnings[0]


def test_observables_that_are_not_extrapolated_are_passed_over(saved):
    text = long(
        "state,observable,nmax,hw,value", "gs,energy,{n},{w},{e}\n2+1,excitation,{n},{w},{b}"
    )
    reading = read(saved(text))
    assert points(reading.table) == POINTS and not reading.warnings
    assert "excitation" in reading.remarks[0]
    assert (
        "line 14: the observable 'enrgy'" in read(saved(text + "gs,enrgy,8,15,-24\n")).warnings[0]
    )


def test_the_positive_energies_of_an_unbound_state_are_read(saved):
    table = nj.read_ncsm(saved("Nmax,hw,E,rp\n2,20,4.2,1.5\n4,20,3.3,1.7\n6,20,2.1,2.0\n"))
    assert table["value"].tolist() == [4.2, 3.3, 2.1, 1.5, 1.7, 2.0]


def test_every_real_tidy_table_is_read_as_it_stands(real_tables):
    for path in set(real_tables.glob("*.csv")) - {real_tables / "limits.csv"}:
        tidy = pd.read_csv(path).loc[lambda table: table["observable"].isin(OBSERVABLES)]
        if len(tidy):
            assert sorted(nj.read_ncsm(path).values.tolist()) == sorted(tidy.values.tolist())


def test_columns_can_hold_several_states_and_observables(saved):
    text = "Z,N,Nmax,hw,E(1+),E(3+),r_p (fm),dim\n3,3,2,15,-25.5,-24.1,2.09,711\n"
    assert nj.read_ncsm(saved(text))[["nucleus", "state", "observable"]].to_numpy().tolist() == [
        ["6Li", "1+", "energy"],
        ["6Li", "3+", "energy"],
        ["6Li", "gs", "rp"],
    ]


def test_radii_without_a_name_take_the_one_asked_for(saved, tmp_path):
    proton = saved(long("", "{n} {w} 2.{n}{w:.0f}"), "li6_rp.dat")
    assert set(nj.read_ncsm(proton, observable="rm")["observable"]) == {"rm"}
    saved(long("", "{n} {w} 2.5{n}{w:.0f}"), "li6_rn.dat")
    saved(long(""), "li6_e.dat")
    table = read(tmp_path, observable="rp").table
    assert table.groupby(["nucleus", "observable"])["value"].min().to_dict() == {
        ("6Li", "energy"): -23.75,
        ("6Li", "rn"): 2.5212,
        ("6Li", "rp"): 2.212,
    }


def test_a_workbook_gives_each_sheet_and_passes_over_notes(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Only notes"])
    for name in ("6Li", "6He"):
        sheet = book.create_sheet(name)
        for row in [[], [None, "Table 1"], [None, None, 12.5, 15]]:
            sheet.append(row)
        for line in PIVOTED.split():
            sheet.append([None, *map(float, line.split(","))])
    book.save(tmp_path / "book.xlsx")
    reading = read(tmp_path / "book.xlsx")
    assert {name: points(rows) for name, rows in reading.table.groupby("nucleus")} == {
        "6He": POINTS,
        "6Li": POINTS,
    }
    assert "sheet Sheet has no data" in reading.warnings[0]


def test_files_globs_frames_and_standard_input_are_joined(saved, tmp_path, monkeypatch):
    saved("Nmax E\n2 -20.25\n4 -22.5\n", "Li6_hw12p5.dat")
    saved(gzip.compress(b"hw,E\n15,-21.75\n"), "6Li_Nmax2.csv.gz")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"6Li\nNmax hw E\n4 15 -23.25")))
    frame = pd.DataFrame({"nucleus": "li-6", "Nmax": 6, "hw": [12.5, 15], "E": [-23.5, -23.75]})
    table = nj.read_ncsm([tmp_path / "*Li*", "-", frame])
    assert points(table) == POINTS and set(table["nucleus"]) == {"6Li"}
    pd.testing.assert_frame_equal(nj.read_ncsm(table), table)
    for layout in (table.pivot(index="hw", columns="nmax", values="value"), table.set_index("hw")):
        assert points(nj.read_ncsm(layout)) == POINTS


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz", ".zip"])
@pytest.mark.parametrize("label", ["500 MeV", "Λ", "2,0"])
def test_the_tidy_table_comes_back_as_pandas_saved_it(saved, tmp_path, suffix, label):
    table = nj.read_ncsm(saved(CLEAN)).assign(interaction=label)
    table.to_csv(path := tmp_path / f"tidy.csv{suffix}", index=False)
    for source in (table, path):
        pd.testing.assert_frame_equal(nj.read_ncsm(source), table)
    if suffix:
        path.write_bytes(path.read_bytes()[:-30])
        with pytest.raises(nj.InputError, match="Check the file"):
            nj.read_ncsm(path)


def test_input_past_the_limits_is_refused(saved, tmp_path):
    with pytest.raises(nj.InputError, match="500,000 lines"):
        nj.read_ncsm(saved(CLEAN + "\n" * cells.MOST_ROWS))
    with pytest.raises(nj.InputError, match="larger than 100 MB"):
        nj.read_ncsm(saved(gzip.compress(b"0" * (files.MOST_BYTES + 1), 1), "large.gz"))
    with zipfile.ZipFile(tmp_path / "large.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("sheet.xml", b"0" * (files.MOST_BYTES + 1))
    with pytest.raises(nj.InputError, match="unpacks to more"):
        nj.read_ncsm(tmp_path / "large.xlsx")


@pytest.mark.parametrize(
    ("raw", "tidy", "observable"),
    [
        ("6Li_with*.xlsx", "6Li_daejeon16", None),
        ("He4_Eb*.dat", "4He_kvnn10", None),
        ("Idaho*.txt", "3H_n3lo", None),
        ("data-Z02*scan-e*", "3He_jisp16", "energy"),
        ("data-Z03*scan-e*", "7Li_jisp16", "energy"),
        ("data-Z03*scan-rp*", "7Li_jisp16", "rm"),
    ],
)
def test_real_tables_equal_their_tidy_form(real_tables, raw, tidy, observable):
    expected = pd.read_csv(real_tables / f"{tidy}.csv")
    expected = expected[expected["observable"] == observable] if observable else expected
    table = nj.read_ncsm(real_tables / "raw" / "tables" / raw, observable=observable)
    columns = ["nucleus", "observable", "nmax", "hw", "value"]
    assert sorted(table[columns].values.tolist()) == sorted(expected[columns].values.tolist())


@given(
    st.permutations(["nmax", "hw", "value", "nucleus", "note", "", "count"]),
    st.sampled_from([",", ";", "\t"]),
    st.sampled_from(["", "# "]),
)
def test_empty_columns_shift_nothing(tmp_path_factory, names, delimiter, mark):
    assume(names[0] or not mark)  # a tab after the mark is padding
    filled = {"nmax": "{n}", "hw": "{w}", "value": "{e}", "count": "3"}
    path = tmp_path_factory.mktemp("empty") / "table.csv"
    row = delimiter.join(filled.get(name, "") for name in names)
    path.write_text(long(mark + delimiter.join(names), row))
    assert points(nj.read_ncsm(path)) == POINTS
