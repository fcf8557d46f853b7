"""Option values that several commands read."""

from nucjax.errors import InputError


def parse_frequencies(text: str) -> list[float]:
    try:
        return [float(part) for part in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--hw {text!r} is not a list of numbers. Write it as 16,20,24.") from None
