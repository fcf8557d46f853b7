import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nucjax.reporting.latex import latex_text


@pytest.mark.parametrize(
    ("text", "latex"),
    [
        ("SRG λ=2", r"SRG $\lambda$=2"),
        ("ΔNNLO \N{MICRO SIGN} \N{OHM SIGN}", r"$\Delta$NNLO $\mu$ $\Omega$"),
        ("N³LOₛₐₜ", r"N\textsuperscript{3}LO\textsubscript{sat}"),
        ("fm⁻¹", r"fm\textsuperscript{$-$1}"),
        ("Ekström Ekstro\u0308m Meißner", r"Ekstr\"{o}m Ekstr\"{o}m Mei\ss{}ner"),
        ("1½ ± ℏ", r"1$\frac{1}{2}$ $\pm$ $\hbar$"),
        ("核 50%", r"{[}U+6838] 50\%"),
    ],
)
def test_labels_become_what_a_physicist_would_type(text, latex):
    assert latex_text(text) == latex


@given(st.text())
def test_any_label_becomes_ascii(text):
    assert latex_text(text).isascii()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdfLaTeX")
def test_pdflatex_sets_every_character_without_a_package(tmp_path):
    body = "\n\n".join(latex_text(f"x{chr(code) * 2}y") for code in range(0x2C00))
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "all.tex").write_text(source)
    command = ["pdflatex", "-draftmode", "-interaction=nonstopmode", "all.tex"]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    assert "Warning" not in log
