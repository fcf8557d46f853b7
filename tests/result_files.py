"""Made-up 6Li runs with exponential energies, in the layouts of real codes."""

import numpy as np

# J, T, the limit and the amplitude. The 3+ starts lowest, and the 0+ passes the second 1+.
LEVELS = {
    "gs": (1, 0, -32.0, 16),
    "3+1": (3, 0, -30.0, 9),
    "0+1 T=1": (0, 1, -28.5, 24),
    "1+2": (1, 0, -27.0, 15),
}
SPACES = [(nmax, hw) for nmax in (2, 4, 6, 8) for hw in (15, 20, 25)]


def energy(state, nmax, hw):
    _, _, limit, amplitude = LEVELS[state]
    return round(limit + amplitude * (1 + np.log(hw / 20) ** 2) * np.exp(-0.4 * nmax), 3)


def spectrum(nmax, hw):
    """Each level's energy, J, T and quanta of the centre of mass."""
    return sorted((energy(state, nmax, hw), J, T, 0) for state, (J, T, _, _) in LEVELS.items())


def numbered(row, levels):
    return "".join(
        row.format(i=i, E=E, J=J, T=T, cm=cm, J2=round(2 * J), T2=2 * T) + "\n"
        for i, (E, J, T, cm) in enumerate(levels, start=1)
    )


def mfdn15(nmax, hw, levels):
    label = "{i:5}{J:6.1f}   1{T:8.3f}"
    return (
        f"[MFDn]\nVersion = 15\n[Basis]\nNprotons  = 3\nNneutrons = 3\nparity = 1\nNmin = 0\n"
        f"Nmax   = {nmax}\n[Interaction]\nhbomeg = {hw:.4f}\n[Observables]\n"
        "TBMEfile(1) = tbme-rrel2.bin\nTBMEfile(2) = tbme-Ncm.bin\n\n[Energies]\n"
        "# Seq  J  n  T  Eabs  Eexc  Error  J-full\n"
        + numbered(label + "{E:12.3f}  0.000  0.50E-05{J:10.4f}", levels)
        + "\n[Relative radii]\n# Seq  J  n  T  r(p)  r(n)  r(matter)\n"
        + numbered(label + "  2.1000  2.2000  2.1500", levels)
        + "\n[Other 2-body observables]\n"
        "# Seq  J  n  T  see header for TBME file names of observables\n"
        + numbered(label + "{cm:12.5f}", levels)
        + "\n"
    )


def mfdn14(nmax, hw, levels):
    return (
        f" OUTPUT from MFD-nuclear-physics Version 14\n   hbar-omega   {hw:.5f}\n"
        "  Number of protons (and neutrons)   3   3\n"
        f"  Number of HO quanta above minimal conf   0  to  {nmax}\n\n"
        "  Seq  J  NP  n  T  E-Egs  Eabs  Error  r(p)  r(n)  r(mass)\n"
        + numbered("{i:5}{J:8.3f}  0  1{T:8.3f}  0.000{E:7.3f}  0.0000  2.1  2.2  2.15", levels)
        + "\n"
    )


def bigstick(nmax, hw, levels, below="", iterations=80, option="ld"):
    """`below` stands under each level."""
    return (
        f"  BIGSTICK Version 7\n  single-particle file = ncsm\n  3  3\n  0 +\n"
        f"  {iterations}  iterations \n\n  State   E   Ex   J   T\n"
        + numbered("{i:5}{E:12.5f}  0.0{J:8.3f}{T:8.3f}" + below, levels)
        + f"\n  Total time to run : 2.5\n  Max W excitations = {nmax}\n  Lanczos option {option}\n"
        f"  {len(levels)}  vectors kept from  300  max iterations\n"
    )


def kshell(nmax, hw, levels, log="m0p"):
    head = "\n Energy levels\n\n  N  J prty N_Jp  T  E(MeV)  Ex(MeV)  log-file\n\n"
    row = "{i:5}{J:4} +  1{T:4}{E:10.3f}  0.0  " + f"log_Li6_soft_{log}.txt"
    return head + numbered(row, levels) + "\n"


def name(nmax, hw, force="Soft"):
    return f"run-Z3-N3-{force}-coul1-hw{hw:.3f}-a_cm40-Nmax{nmax:02}-Mj0.0.res"


def write_runs(folder):
    folder.mkdir(exist_ok=True)
    for space in SPACES:
        (folder / name(*space)).write_text(mfdn15(*space, spectrum(*space)))
    return folder
