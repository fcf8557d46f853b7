"""Sphinx's settings, for `make docs`."""

project, html_title, html_theme = "nucjax", "nucjax", "furo"
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
myst_heading_anchors = 3
default_role = "code"
html_show_copyright = False
autodoc_typehints = "none"  # the docstrings give shapes and units, which say more
autodoc_preserve_defaults = True
napoleon_use_ivar = True
suppress_warnings = ["misc.highlighting_failure"]  # Pygments has no lexer for CSV
