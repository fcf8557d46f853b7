"""nucjax solve"""

from typing import Annotated

from typer import Argument, Option

import nucjax as nj
from nucjax.cli.options import parse_frequencies
from nucjax.cli.output import emit, note, progress_bar


def solve(
    nucleus: Annotated[str, Argument(help="Any with up to 16 nucleons, such as 6Li.")],
    interaction: Annotated[
        list[str],
        Option(
            help="Such as daejeon16, sms-n2lo-450, emn-n3lo-500 or minnesota, or a file of matrix "
            "elements. Repeat it for several."
        ),
    ],
    hw: Annotated[list[str], Option(help="Oscillator energies in MeV, such as 16,20,24.")],
    nmax: Annotated[
        int, Option(help="Compute every second Nmax up to this one. Odd: unnatural parity.")
    ],
    srg: Annotated[
        list[float] | None,
        Option(help="The SRG flow parameter alpha in fm^4, by default 0. Repeat it for several."),
    ] = None,
    three_body: Annotated[
        str,
        Option(
            help="none: the two-body force alone. induced: also the three-body force of the SRG "
            "flow. full: also the chiral three-nucleon force."
        ),
    ] = "none",
    coulomb: Annotated[
        bool | None,
        Option(help="On by default, except with volkov and malfliet-tjon, as in their benchmarks."),
    ] = None,
    states: Annotated[int, Option(help="Follow so many of the lowest levels.")] = 1,
    spin: Annotated[
        str | None, Option(help="The J of gs, such as 3/2. By default that of the lowest level.")
    ] = None,
    level: Annotated[
        list[str] | None,
        Option(help="Follow this level, such as 3+1 or '0+1 T=1'. Repeat it for several."),
    ] = None,
    tolerance: Annotated[
        float, Option(help="Stop at this estimated error of a p-shell energy, in MeV.")
    ] = 1e-6,
) -> None:
    """Compute energies, radii and moments, and print them as a tidy CSV table."""
    with progress_bar("Solving") as progress:
        table = nj.solve(
            nucleus,
            interaction,
            hw=parse_frequencies(" ".join(hw)),
            nmax=nmax,
            srg=srg or 0.0,
            three_body=three_body,
            coulomb=coulomb,
            states=states,
            spin=spin,
            level=[x for each in level or () for x in each.split(",")],
            tolerance=tolerance,
            progress=progress,
            notify=note,
        )
    emit(table.round({"value": 6}).to_csv(index=False, lineterminator="\n").rstrip())
