"""Any label as ASCII that LaTeX sets without a package."""
# ruff: noqa: RUF001  (the characters that look like others are the subject)

import re
import unicodedata
from itertools import groupby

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
