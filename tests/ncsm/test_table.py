import pandas as pd
import pytest

import nucjax as nj
from nucjax import delimited

CLEAN = "nmax,hw,value\n2,12.5,-20.25\n4,12.5,-22.5\n"


def read(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return nj.read_ncsm(tmp_path / "table.csv")


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My runs\n\n Nmax , HW,Value,note\n# first\n2.0, 12.5,-20.25,ok\n,,,\n4,12.5,-22.5\n",
        "nmax;hw;value\n2;12,5;-20,25\n4;12,5;-22,5",
        "value\thw\tnmax\n-2.025D+01\t12.5\t2\n\N{MINUS SIGN}22.5\t12.5\t4\n",
        "# nmax  hw value\n  2  12.5   -20.25\n  4  12.5   -22.5\n",
        CLEAN + CLEAN,
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    assert read(tmp_path, text).to_numpy().tolist() == [
        ["", "", "gs", "energy", 2, 12.5, -20.25],
        ["", "", "gs", "energy", 4, 12.5, -22.5],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no header"),
        ("n,w,E\n2,12,-3\n", "nmax,hw,value"),
        ("nmax,hw,value\n", "no data"),
        ("nmax,hw,value,value\n2,12,-3,-4\n", "two columns"),
        (CLEAN + "6,12.5,*****\n", r"line 4: value is '\*"),
        (CLEAN + "6,12.5,nan\n", "line 4: value"),
        (CLEAN + "#REF!,12.5,-23\n", "line 4: nmax"),
        (CLEAN + "6,12.5\n", "line 4: value is empty"),
        (CLEAN + "6,12,5,-23,1\n", "line 4: 5 cells"),
        (CLEAN + "6.5,12.5,-23\n", "whole number"),
        (CLEAN + "6,0,-23\n", "hw is 0"),
        (CLEAN + "6,12.5,-23000\n", "keV"),
        (CLEAN + "2,12.5,-20.3\n", "line 4: .* line 2"),
        ("observable,nmax,hw,value\nQ,2,12,1\n", "observable 'q'"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_faulty_table_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(nj.InputError, match=message):
        read(tmp_path, text)


def test_an_oversized_table_is_refused(tmp_path):
    with pytest.raises(nj.InputError, match="Split it"):
        read(tmp_path, CLEAN + "\n" * delimited.MOST_ROWS)


def test_files_globs_and_frames_are_joined(tmp_path):
    for nmax in (2, 4):
        (tmp_path / f"run{nmax}.csv").write_text(f"nucleus,nmax,hw,value\nli-6,{nmax},20,-{nmax}\n")
    frame = pd.DataFrame({"nucleus": ["6Li"], "Nmax": [6], "hw": [20], "value": [-6.0]})
    table = nj.read_ncsm([tmp_path / "run*.csv", frame])
    assert table[["nucleus", "nmax"]].to_numpy().tolist() == [["6Li", n] for n in (2, 4, 6)]
    pd.testing.assert_frame_equal(nj.read_ncsm(table), table)
