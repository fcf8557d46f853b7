"""nucjax solve"""

from typing import Annotated

from typer import Argument, Option

import nucjax as nj
from nucjax.cli.options import parse_frequencies
from nucjax.cli.terminal import progress_bar


def solve(
    nucleus: Annotated[str, Argument(help="2H, 3H, 3He or 4He.")],
    interaction: Annotated[str, Option(help="Such as emn-n3lo-500 or minnesota.")],
    hw: Annotated[str, Option(help="Oscillator energies in MeV, such as 16,20,24.")],
    nmax: Annotated[int, Option(help="Compute every even Nmax up to this one.")],
    srg: Annotated[float, Option(help="The SRG flow parameter alpha, in fm^4.")] = 0.0,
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
) -> None:
    """Compute few-body energies and point radii, and print them as a tidy CSV table."""
    with progress_bar("Solving") as progress:
        table = nj.solve(
            nucleus,
            interaction,
            hw=parse_frequencies(hw),
            nmax=nmax,
            srg=srg,
            three_body=three_body,
            coulomb=coulomb,
            progress=progress,
        )
    print(table.round({"value": 6}).to_csv(index=False, lineterminator="\n"), end="")
