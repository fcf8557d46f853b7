"""What bad input raises."""


class InputError(ValueError):
    """Input that nucjax cannot use. The message names the place and the cure."""


class UnknownFormat(InputError):
    """A file that holds nothing to read. Among the files of a folder, it is passed over."""


class InputWarning(UserWarning):
    """Part of the input was left out or converted."""


class LibraryError(RuntimeError):
    """A library that nucjax builds on does not work as it is installed."""
