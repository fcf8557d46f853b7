"""Refuse a job that cannot fit, before it starts."""

import psutil

from nucjax.errors import InputError


def usable_bytes() -> int:
    return psutil.virtual_memory().available


def check_fits(needed_bytes: float, job: str, cure: str) -> None:
    if needed_bytes > (usable := usable_bytes()):
        raise InputError(
            f"{job} needs about {needed_bytes / 1e9:,.1f} GB of memory, and {usable / 1e9:,.1f} GB "
            f"are free. {cure}"
        )
