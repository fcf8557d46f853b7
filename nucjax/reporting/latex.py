"""Labels and tables as ASCII that LaTeX sets without a package."""
# ruff: noqa: RUF001  (the characters that look like others are the subject)

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from nucjax.table import ARROW

NMAX, FREQUENCY, SHIFT = r"$N_\mathrm{max}$", r"$\hbar\Omega$ (MeV)", r"$\delta\langle r^2\rangle$"

_SYMBOLS = {
    "energy": "$E$",
    "excitation": "$E_x$",
    **{f"r{x}": f"$r_{x}$" for x in "pnm"},
    "skin": "$r_n - r_p$",
    **dict.fromkeys(["rch", "radius"], r"$r_\mathrm{ch}$"),
    "q": "$Q$",
    "mu": r"$\mu$",
    "be2": "$B(E2)$",
    "bm1": "$B(M1)$",
    "bgt": r"$B(\mathrm{GT})$",
}
_UNITS = {
    "fm^2": "fm$^2$",
    "e fm^2": r"$e\,$fm$^2$",
    "e^2 fm^4": r"$e^2\,$fm$^4$",
    "nuclear magnetons": r"$\mu_N$",
    "nuclear magnetons^2": r"$\mu_N^2$",
}
_STATE = re.compile(r"([\d/]+)([+-])(\d*)( T=[\d/]+)?", re.ASCII)

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
# LaTeX has no command for a Greek letter that looks like a Latin one.
_LOOKALIKES = {"omicron": "o", "Alpha": "A", "Beta": "B", "Epsilon": "E", "Zeta": "Z", "Eta": "H"}
_LOOKALIKES |= {"Iota": "I", "Kappa": "K", "Mu": "M", "Nu": "N", "Omicron": "O", "Rho": "P"}
_LOOKALIKES |= {"Tau": "T", "Chi": "X"}
_MATH = {
    "hbar": "ℏħ", "ell": "ℓ", "pm": "±", "mp": "∓", "times": "×", "cdot": "·⋅", "div": "÷",
    "leq": "≤", "geq": "≥", "neq": "≠", "approx": "≈", "sim": "∼", "simeq": "≃", "equiv": "≡",
    "propto": "∝", "ll": "≪", "gg": "≫", "infty": "∞", "partial": "∂", "nabla": "∇", "surd": "√",
    "rightarrow": "→", "leftarrow": "←", "leftrightarrow": "↔", "uparrow": "↑", "downarrow": "↓",
    "langle": "⟨〈", "rangle": "⟩〉", "otimes": "⊗", "oplus": "⊕", "dagger": "†", "ddagger": "‡",
    "Delta": "∆", "Sigma": "∑", "ast": "∗", "bullet": "•", "perp": "⊥", "parallel": "∥",
}  # fmt: skip
_MARKS = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327"
_ACCENTS = dict(zip(_MARKS, "`'^~=u.\"rHvdc", strict=True))
_CHARACTERS = (
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "^": r"\textasciicircum{}", "~": r"\textasciitilde{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"−": "$-$", "‐": "-", "–": "--", "—": "---", "°": r"$^\circ$", "′": "$'$"}
    | {"‘": "`", "’": "'", "“": "``", "”": "''", "§": r"\S{}", "ß": r"\ss{}", "ı": r"\i{}"}
    | {"ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}"}
    | {"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}"}
    | {c: f"$\\{name}$" for name, characters in _MATH.items() for c in characters}
    | {
        letter: _LOOKALIKES.get(command, f"$\\{command}$")
        for small, name in zip(map(chr, range(ord("α"), ord("ω") + 1)), _GREEK.split(), strict=True)
        for letter, command in ((small, name), (small.upper(), name.capitalize()))
    }
)
_SCRIPTS = {"<super>": r"\textsuperscript", "<sub>": r"\textsubscript"}


def latex_text(text: str) -> str:
    """A character that plain LaTeX lacks is written as its code point, such as ``[U+6838]``."""
    parts = []
    for script, run in groupby(unicodedata.normalize("NFC", text), _script_of):
        if script:
            inner = latex_text(unicodedata.normalize("NFKC", "".join(run)))
            parts.append(f"{script}{{{inner}}}")
        else:
            parts += map(_character, run)
    return "".join(parts)


# Matplotlib sets what these give too. `plain` escapes a label that has no symbol.
Escape = Callable[[str], str]


def symbol(observable: str, plain: Escape = latex_text) -> str:
    return _SYMBOLS.get(observable) or plain(observable)


def change_in(symbol: str) -> str:
    return rf"$\Delta$({symbol})" if " " in symbol else rf"$\Delta {symbol[1:]}"


def unit(name: str, plain: Escape = latex_text) -> str:
    return _UNITS.get(name) or plain(name)


def with_unit(symbol: str, name: str, plain: Escape = latex_text) -> str:
    return f"{symbol} ({unit(name, plain)})" if name else symbol


def nuclei(names: str, plain: Escape = latex_text) -> str:
    """A nucleus, or several as in ``4He+2H``."""
    return "+".join(
        f"$^{{{match[1]}}}${match[2]}"
        if (match := re.fullmatch(r"([0-9]+)([A-Z][a-z]*)", name))
        else plain(name)
        for name in names.split("+")
    )


def state(label: str, plain: Escape = latex_text) -> str:
    """A state such as ``3/2-1 T=3/2``, a transition such as ``2+1->gs``, or several levels."""
    if ", " in label:
        return ", ".join(state(each, plain) for each in label.split(", "))
    if ARROW in label:
        return r" $\rightarrow$ ".join(state(end.strip(), plain) for end in label.split(ARROW))
    if not (match := _STATE.fullmatch(label)):
        return plain(label)
    rank = f"_{{{match[3]}}}" if match[3] else ""
    return f"${match[1]}^{match[2]}{rank}$" + (f" ${match[4][1:]}$" if match[4] else "")


def spanning(headings: Iterable[str]) -> list[str]:
    """Equal neighbours become one heading over their columns."""
    runs = [(heading, len(list(run))) for heading, run in groupby(headings)]
    return [rf"\multicolumn{{{count}}}{{c}}{{{x}}}" if count > 1 else x for x, count in runs]


def tabular(
    sides: str,
    header: Iterable[Sequence[str]],
    rows: Iterable[Sequence[str]],
    comment: str = "",
    is_tall: bool = False,
) -> str:
    """`is_tall` leaves room for errors above and below the line."""
    rule, end = (r"\hline\noalign{\smallskip}", r" \\[3pt]") if is_tall else (r"\hline", r" \\")
    head, body = ([" & ".join(row) + end for row in part] for part in (header, rows))
    opening = rf"\begin{{tabular}}{{{sides}}}" + f" % {comment}" * bool(comment)
    return "\n".join([opening, rule, *head, rule, *body, r"\hline", r"\end{tabular}"])


def _script_of(character: str) -> str:
    return _SCRIPTS.get(unicodedata.decomposition(character).partition(" ")[0], "")


def _character(character: str) -> str:
    if character in _CHARACTERS:
        return _CHARACTERS[character]
    if character.isascii() and character.isprintable():
        return character
    if unicodedata.category(character) == "Cf":  # it takes no room, as a soft hyphen
        return ""
    base, *marks = list(unicodedata.normalize("NFD", character))
    if marks and re.fullmatch("[A-Za-z]", base) and set(marks) <= set(_ACCENTS):
        return "".join(f"\\{_ACCENTS[mark]}{{" for mark in marks[::-1]) + base + "}" * len(marks)
    plain = unicodedata.normalize("NFKC", character)  # such as the micro sign, or a ligature
    if fraction := re.fullmatch(r"(\d+)⁄(\d+)", plain):
        return rf"$\frac{{{fraction[1]}}}{{{fraction[2]}}}$"
    return latex_text(plain) if plain != character else f"{{[}}U+{ord(character):04X}]"
