"""Tell which code wrote a file."""

import re
from pathlib import PurePath

from nucjax.errors import InputError
from nucjax.readers.codes import bigstick, kshell, mfdn
from nucjax.readers.codes.runs import Run
from nucjax.readers.points import Log

_HEAD = 2000
_READERS = {
    mfdn.MARK: mfdn.read_mfdn,
    bigstick.MARK: bigstick.read_bigstick,
    kshell.MARK: kshell.read_kshell,
}
# What the codes read, or write beside their results. Some would pass for tables.
_WORKING_FILE = re.compile(
    r".*\.(bigstick|lcoef|wfn|trwfn|dres|occres|sps|int|snt|ptn|wav)"
    r"|log_.*_([mj]\d+[pn]|tr\w*)\.txt|tbme-.*\.bin"
    r"|mfdn(\.input|\.out|_(alphabeta|orbitals|partitioning|smwf)\.(dat|info))"
)
_BIGSTICK_LOG = "BIGSTICK run log file"


class WorkingFile(InputError):
    """A code's file that is not its result. Beside others it is passed over without a warning."""

    def __init__(self, file: str):
        super().__init__(
            f"{file} is a log or a working file. Give the .res files of MFDn or BIGSTICK, or "
            "KSHELL's summaries."
        )


def is_working_file(file: str) -> bool:
    return bool(_WORKING_FILE.fullmatch(PurePath(file).name))


def read_runs(file: str, text: str, log: Log) -> list[Run]:
    """The runs in a result file, and none for any other text."""
    if _BIGSTICK_LOG in text[:_HEAD]:
        raise WorkingFile(file)
    for mark, reader in _READERS.items():
        if mark.search(text, 0, _HEAD):
            return reader(file, text, log)
    return []
