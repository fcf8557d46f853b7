"""What a traced program computes, read from its equations."""

import hashlib
import re
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np
from jax.interpreters.partial_eval import dce_jaxpr

from nucjax.ensemble.trees import PyTree, is_key


def digest(contents: PyTree, settings: object = None) -> str:
    """Identify arrays and traced programs by value, in any process.

    The printed form of a program would leave out the arrays that its inner programs close over.
    """
    total = hashlib.sha256()

    def add(part: Any) -> None:
        if hasattr(part, "eqns"):
            add_program(part)
        elif part is None or isinstance(part, str | int):
            total.update(f"{part!r};".encode())
        elif is_key(part):
            add(jax.random.key_data(part))
        elif hasattr(part, "__array__") and not isinstance(part, type):
            array = np.asarray(part)
            total.update(f"{array.dtype}{array.shape}".encode())
            total.update(array.tobytes())
        elif isinstance(part, list | tuple):
            total.update(f"({len(part)}".encode())
            for item in part:
                add(item)
        else:
            total.update(re.sub(r" at 0x[0-9a-fA-F]+", "", f"{part!r};").encode())

    def add_program(closed: Any) -> None:
        program = getattr(closed, "jaxpr", closed)
        numbers: dict[Any, int] = {}

        def add_values(values: list) -> None:
            for value in values:
                if hasattr(value, "val"):
                    add(value.val)
                else:
                    number = numbers.setdefault(value, len(numbers))
                    total.update(f"{number}{value.aval.str_short()}".encode())

        add(getattr(closed, "consts", ()))
        add_values([*program.constvars, *program.invars])
        for equation in program.eqns:
            total.update(equation.primitive.name.encode())
            add_values([*equation.invars, *equation.outvars])
            add(sorted(equation.params.items()))
        add_values(program.outvars)

    add((contents, settings))
    return total.hexdigest()


def calls_python(program: Any) -> bool:
    """Whether it holds a callback, whose workings no digest sees."""
    return any(re.search("callback|debug", each.primitive.name) for each in _equations(program))


def random_draws(closed: Any) -> int:
    """How many random arrays reach the outputs, or 0 if the first argument, a key, does not."""
    program, is_used = dce_jaxpr(closed.jaxpr, [True] * len(closed.jaxpr.outvars))
    names = [equation.primitive.name for equation in _equations(program)]
    return is_used[0] * sum(name in ("random_bits", "random_gamma") for name in names)


def bytes_bound(program: Any) -> int:
    """The memory that a program would take if no value were ever freed or fused away."""
    values = [out.aval for equation in _equations(program) for out in equation.outvars]
    return sum(value.size * value.dtype.itemsize for value in values if hasattr(value, "dtype"))


def _equations(program: Any) -> Iterator[Any]:
    for equation in program.eqns:
        yield equation
        for part in jax.tree.leaves(equation.params):
            if hasattr(part, "eqns"):
                yield from _equations(part)
