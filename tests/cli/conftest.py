import sys

import pytest

from nucjax.cli import main


@pytest.fixture
def nucjax(monkeypatch, capsys):
    """Run the command line, check its exit status, and return what it printed."""

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["nucjax", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert stop.value.code == status, printed.err
        return printed

    return run
