"""The one exception for bad input."""


class InputError(ValueError):
    """Input that nucjax cannot use. The message names the place and the cure."""
