"""A user's force, as a file or as an object."""

import lzma
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import nucjax as nj
from nucjax.solver import Force, MomentumForce, find_force

JISP = "# hw = 40\n" + lzma.decompress(find_force("jisp16").table).decode()
LINES = JISP.splitlines(keepends=True)


def energy(force, nucleus="3H", **options):
    table = nj.solve(nucleus, force, **{"hw": 24, "nmax": 4} | options)
    return table.query("observable == 'energy'")["value"].iloc[-1]


def saved(folder, text):
    (path := folder / "mine.csv").write_text(text)
    return path


def with_pairs(text, scales):
    rows = [line.split(",") for line in text.splitlines()[2:]]
    lines = [
        ",".join([*row[:-1], str(scale * float(row[-1])), pair])
        for row in rows
        for pair, scale in (scales if (int(row[0]) + int(row[2])) % 2 == 0 else {"np": 1}).items()
    ]
    return "# hw = 40\ns,j,l1,n1,l2,n2,value,pair\n" + "\n".join(lines) + "\n"


def transposed(line):
    s, j, l1, n1, l2, n2, value = line.split(",")
    return ",".join([s, j, l2, n2, l1, n1, value])


@pytest.mark.parametrize(
    "text",
    [
        JISP,
        JISP.rstrip(),
        JISP.replace(",", ";").replace(".", ",").replace("= 40", "= 40,0 MeV"),
        JISP.replace(",", "  ").upper(),
        JISP + "".join(map(transposed, LINES[2:])),
        with_pairs(JISP, {"pp": 1, "pn": 1, "nn": 1}),
    ],
)
def test_a_file_of_jisp16_is_jisp16(text, tmp_path):
    assert energy(saved(tmp_path, text)) == pytest.approx(energy("jisp16"), abs=1e-6)


def test_each_pair_feels_its_own_matrix(tmp_path):
    path = saved(tmp_path, with_pairs(JISP, {"pp": 0.9, "np": 1, "nn": 1}))
    assert energy(path, "3H") == pytest.approx(energy("jisp16", "3H"), abs=1e-6)
    assert energy(path, "3He") > energy("jisp16", "3He") + 0.3


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("".join(LINES[1:]), "# hw = 25"),
        (JISP + "0,0,0,1,0,0,-5.4\n", "line 4: the matrix is not symmetric"),
        (JISP + "0,0,0,0,0,0,-1\n", "repeats the element of line 3"),
        (JISP.replace("1,0,1,0,1,1,", "1,0,0,0,1,1,"), "line 13: these quantum numbers"),
        (JISP.replace("0,0,0,1,0,1,", "0,0,0,-1,0,1,"), "line 5: these quantum numbers"),
        (JISP.replace("0,0,0,1,0,1,", "0,0,0,900,0,1,"), "line 5 is past the limits"),
        (JISP[:-4], "line 167: the file seems cut off"),
        (JISP[:-13], "line 167: n2 is empty"),
        ("".join(LINES[:-1]), "line 166: the file seems cut off"),
        ("".join(x for x in LINES if not x.startswith("1,4,")), "seems cut off"),
        (with_pairs(JISP, {"np": 1}), "line 3: this wave is not given for pp"),
    ],
)
def test_a_faulty_file_is_refused_with_its_line(text, message, tmp_path):
    with pytest.raises(nj.InputError, match=message):
        energy(saved(tmp_path, text))


def test_an_edited_file_gets_new_results(tmp_path):
    before = energy(saved(tmp_path, JISP), "5He", nmax=0)
    after = energy(saved(tmp_path, JISP.replace("-14.833192", "-15.833192")), "5He", nmax=0)
    assert after < before - 1


def test_a_harmonic_force_has_its_closed_form():
    class Spring(Force):
        name, coulomb, stiffness = "spring", False, 2.0

        def between_states(self, channel, charge, alpha, length, quanta):
            n, l = channel.states(quanta)
            up = (l[:, None] == l) * (n[:, None] == n + 1) * np.sqrt((n + 1) * (n + l + 1.5))
            return self.stiffness / 2 * length**2 * (np.diag(2 * n + l + 1.5) - up - up.T)

    force = Spring()
    for force.stiffness in (2.0, 3.0):
        hw = np.sqrt(6 * force.stiffness * force.hbar2_over_m)
        assert energy(force, "6Li", hw=22, nmax=4) == pytest.approx(9.5 * hw, rel=2e-4)
    with pytest.raises(nj.InputError, match="ignores the alpha"):
        energy(force, srg=0.04)


def test_edited_code_gets_a_new_flow():
    depth = [-60.0]

    @dataclass(frozen=True)
    class Separable(MomentumForce):
        name: str = "separable"

        def in_momentum(self, channel, charge, k):
            shape = np.concatenate([np.exp(-((k / 2) ** 2)) * (l == 0) for l in channel.waves])
            return depth[0] * np.outer(shape, shape)

    def deuteron(srg):
        return energy(Separable(), "2H", nmax=60, srg=srg)

    before = deuteron(0.02)
    depth[0] = -70.0
    assert deuteron(0.02) == pytest.approx(deuteron(0), abs=1e-3)
    assert deuteron(0.02) < before - 1


def test_several_forces_and_flows_make_one_table():
    request = {"nucleus": "5He", "hw": 20, "nmax": 0}
    both = nj.solve(interaction=["volkov", "minnesota"], srg=[0, 0.001], **request)
    each = [
        nj.solve(interaction=x, srg=y, **request)
        for x in ("volkov", "minnesota")
        for y in (0, 0.001)
    ]
    pd.testing.assert_frame_equal(both, pd.concat(each, ignore_index=True))
