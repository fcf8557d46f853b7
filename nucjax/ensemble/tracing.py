"""What a traced program computes, read from its equations."""

import hashlib
import math
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.interpreters.partial_eval import dce_jaxpr

from nucjax.ensemble.trees import PyTree, count, is_key, is_traced, shapes_of

_CALLS = re.compile("p?jit|closed_call|custom_[jv]+p_call|checkpoint|remat.*")
# These keep the rows apart, provided that their result still has all rows, along one axis.
_ROW_WISE = re.compile(
    "abs|add|sub|mul|div|rem|(integer_)?pow|neg|sign|floor|ceil|round|exp(2|m1)?|log(1p|istic)?"
    "|a?(sin|cos|tan)h?|atan2|r?sqrt|cbrt|square|erf(c|_inv)?|[ld]i?gamma|max|min|clamp|select_n"
    "|eq|ne|[lg][te]|and|x?or|not|shift_.*|is_finite|real|imag|copy|stop_gradient"
    "|(convert_element|bitcast_convert)_type|reduce_(sum|prod|max|min|and|or)|arg(max|min)"
    "|broadcast_in_dim|transpose|squeeze|(dynamic_)?slice|concatenate|(un)?stack|split|dot_general"
)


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


def identity(*programs: Any, known_digest: str | None = None) -> Hashable:
    """Equal for programs that compute the same, so that they may share their compiled code."""
    names = {equation.primitive.name for each in programs for equation in _equations(each)}
    if re.search("callback|debug", " ".join(names)):
        return object()  # no digest sees the workings of a callback
    return known_digest or digest(programs)


def cut_down(closed: Any, outputs: Sequence[bool]) -> tuple[Any, list[bool]]:
    """The part of a program that leads to the chosen outputs, and which inputs it reads."""
    return dce_jaxpr(closed.jaxpr, list(outputs))


def random_draws(closed: Any) -> int:
    """How many random arrays reach the outputs, or 0 if the first argument, a key, does not."""
    program, is_used = cut_down(closed, [True] * len(closed.jaxpr.outvars))
    names = [equation.primitive.name for equation in _equations(program)]
    return is_used[0] * sum(name in ("random_bits", "random_gamma") for name in names)


def is_computed_in(closed: Any, *sources: str) -> bool:
    """Whether the call stack of an operation has a line that matches each of these patterns."""
    stacks = (
        str(equation.source_info.traceback)
        for equation in _equations(closed)
        if equation.primitive.name in ("reduce_sum", "random_bits", "jit")
    )
    return any(all(re.search(source, stack) for source in sources) for stack in stacks)


def is_row_wise(function: Callable, x: PyTree, other_rows: int, may_draw: bool = False) -> bool:
    """Whether each row of the output provably depends on that row of `x` alone.

    The function is traced for two numbers of rows. The axes that differ are then the rows, and no
    operation may act along them. With `may_draw`, each row may have its own random numbers.
    """
    rows = count(x)

    def row_axes(one: Any, other: Any) -> list[int] | None:
        """None for a value that depends on the number of rows in another way."""
        if hasattr(one, "val") or hasattr(other, "val"):
            return [] if _are_equal(*(getattr(v, "val", None) for v in (one, other))) else None
        first, second = one.aval.shape, other.aval.shape
        if len(first) != len(second):
            return None
        axes = [axis for axis, size in enumerate(first) if size != second[axis]]
        return axes if [(first[a], second[a]) for a in axes] in ([], [(rows, other_rows)]) else None

    def holds_for(one: Any, other: Any) -> bool:
        values = [[*each.invars, *each.outvars] for each in (one, other)]
        if one.primitive is not other.primitive or len(values[0]) != len(values[1]):
            return False
        axes: list = [*map(row_axes, *values)]
        name, inputs, outputs = one.primitive.name, axes[: len(one.invars)], axes[len(one.invars) :]
        if None in axes or one.params.get("length") != other.params.get("length"):
            return False
        if _CALLS.fullmatch(name) or name in ("scan", "cond", "while"):
            return all(map(holds_in, _inner(one), _inner(other)))
        if not any(inputs):
            spreads = name == "broadcast_in_dim" or (may_draw and name == "random_bits")
            return spreads or not any(outputs)
        return all(outputs) and _keeps_rows_apart(one, inputs, outputs[0][0])

    def holds_in(one: Any, other: Any) -> bool:
        constants = [getattr(each, "consts", ()) for each in (one, other)]
        results = [getattr(each, "jaxpr", each).outvars for each in (one, other)]
        return (
            all(len(a) == len(b) for a, b in ((one.eqns, other.eqns), constants, results))
            and all(map(_are_equal, *constants))
            and None not in map(row_axes, *results)
            and all(map(holds_for, one.eqns, other.eqns))
        )

    one, other = (
        _traced_or_none(function, _with_rows((shapes_of(x),), rows, n)) for n in (rows, other_rows)
    )
    return (
        one is not None
        and other is not None
        and holds_in(one, other)
        and all(axes == [0] for axes in map(row_axes, one.jaxpr.outvars, other.jaxpr.outvars))
    )


def _keeps_rows_apart(equation: Any, inputs: list[list[int]], output_axis: int) -> bool:
    """`inputs` has the axis of the rows, if any, for each operand."""
    name, params = equation.primitive.name, equation.params
    if _ROW_WISE.fullmatch(name):
        return True
    if not inputs[0]:
        return name == "gather"  # each row looks up its own entries of a table
    (axis,), shape = inputs[0], equation.invars[0].aval.shape
    match name:
        case "reshape":
            before = equation.outvars[0].aval.shape[:output_axis]
            return params["dimensions"] is None and math.prod(shape[:axis]) == math.prod(before)
        case "gather":
            numbers = params["dimension_numbers"]
            is_whole = params["slice_sizes"][axis] == shape[axis]
            return is_whole or axis in numbers.operand_batching_dims
        case "conv_general_dilated":
            return axis == params["dimension_numbers"].lhs_spec[0] and not inputs[1]
        case "reduce_window_sum" | "reduce_window_max":
            return params["window_dimensions"][axis] == 1 and not any(params["padding"][axis])
        case "pad":
            return not any(params["padding_config"][axis])
        case "cumsum" | "cumprod":
            return axis != params["axis"]
    return False


class RowPairs(NamedTuple):
    """Whether a function sets rows against rows, and whether by broadcasting two arrays."""

    at_all: bool
    of_two_arrays: bool


def row_pairs(function: Callable, shapes: tuple, rows: int) -> RowPairs | None:
    """None if the function fails on arguments of these shapes."""
    # An axis that happens to be as long as the rows must not pass for them.
    others = {
        n for leaf in jax.tree.leaves(shapes) for n in leaf.shape[leaf.shape[:1] == (rows,) :]
    }
    size = min(set(range(rows, rows + len(others) + 1)) - others)
    closed = _traced_or_none(function, _with_rows(shapes, rows, size))
    if closed is None:
        return None
    found: list[bool] = []
    # The arguments that a value comes from, and along how many axes of rows it varies.
    Origin = tuple[frozenset[int], int]

    def follow(program: Any, arguments: list[Origin]) -> list[Origin]:
        program = getattr(program, "jaxpr", program)
        origins = dict(zip(program.invars, arguments, strict=True))

        def origins_of(values: list) -> list[Origin]:
            constant: Origin = (frozenset(), 0)
            return [constant if hasattr(v, "val") else origins.get(v, constant) for v in values]

        for equation in program.eqns:
            name, given = equation.primitive.name, origins_of(equation.invars)
            if _CALLS.fullmatch(name):
                made = follow(_inner(equation)[0], given)
            elif name == "broadcast_in_dim":
                made, shape = given[:1], equation.outvars[0].aval.shape
                if made[0][1] and equation.invars[0].aval.shape[0] == size != shape[0]:
                    found.append(False)  # as in a[None, :], which is written only to make pairs
            else:
                sources = frozenset().union(*(each for each, _ in given))
                made = [
                    (sources, bool(sources) * v.aval.shape.count(size)) for v in equation.outvars
                ]
                if any(axes > 1 for _, axes in made) and all(axes < 2 for _, axes in given):
                    crossed = {each for each, axes in given if axes}
                    found.append(len(crossed) > 1 and name != "dot_general")
            origins.update(zip(equation.outvars, made, strict=True))
        return origins_of(program.outvars)

    sizes = [value.aval.shape.count(size) for value in closed.jaxpr.invars]
    follow(closed, [(frozenset([number]), axes) for number, axes in enumerate(sizes)])
    return RowPairs(bool(found), any(found))


def bytes_bound(program: Any) -> int:
    """The memory that a program would take if no value were ever freed or fused away."""
    values = [out.aval for equation in _equations(program) for out in equation.outvars]
    return sum(value.size * value.dtype.itemsize for value in values if hasattr(value, "dtype"))


def _traced_or_none(function: Callable, shapes: tuple) -> Any:
    try:
        # A function of its own, since JAX would remember an earlier trace of the user's.
        return jax.make_jaxpr(lambda *arguments: function(*arguments))(*shapes)
    except Exception:  # a function that was not written for these shapes can fail in any way
        return None


def _with_rows(shapes: PyTree, old: int, new: int) -> PyTree:
    def resized(leaf: Any) -> Any:
        has_rows = leaf.shape[:1] == (old,)
        return jax.ShapeDtypeStruct((new, *leaf.shape[1:]), leaf.dtype) if has_rows else leaf

    return jax.tree.map(resized, shapes)


def _are_equal(one: Any, other: Any) -> bool:
    return one is other or (not is_traced((one, other)) and digest(one) == digest(other))


def _inner(equation: Any) -> list:
    return [part for part in jax.tree.leaves(equation.params) if hasattr(part, "eqns")]


def _equations(program: Any) -> Iterator[Any]:
    for equation in program.eqns:
        yield equation
        for part in _inner(equation):
            yield from _equations(part)
