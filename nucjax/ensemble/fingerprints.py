"""All that a module's Python code can read, as one value that changes when any of it does.

That takes a fraction of the time of a trace. It follows attributes, closures, globals and classes,
and gives up at anything else, such as a file, the environment or a library that it does not know.
"""

import builtins
import dis
import inspect
import re
import sys
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterator
from dataclasses import MISSING, dataclass, field, fields, is_dataclass
from functools import lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import flax.linen as nn
import jax
import numpy as np

from nucjax.ensemble.tracing import digest

# What these define depends on its arguments alone, unless it reads a file.
_LIBRARY = re.compile(r"(jax|flax|optax|equinox|nucjax\.ensemble|math|typing|abc)(\..*)?")
_READER = re.compile("load|file|deseriali")
_BUILTINS = """abs all any bool dict divmod enumerate float int isinstance len list map max min pow
    range reversed round set slice sorted str sum super tuple zip
    AssertionError AttributeError LookupError TypeError ValueError"""
_NUMPY = """arange array asarray broadcast_to concatenate eye float32 float64 int32 linspace max
    mean min ndim ones prod reshape shape size stack std sum transpose where zeros"""
_PURE = {
    id(getattr(module, name))
    for module, names in ((builtins, _BUILTINS), (np, _NUMPY), (jax, "Array"))
    for name in names.split()
}
_SCALARS = (type(None), bool, int, float, complex, str, bytes, range, slice, type(...))
_CONTAINERS = (object, tuple, list, dict, frozenset, SimpleNamespace)
# What Python, `dataclass` and Flax keep in a class or a module, and no result depends on.
_BOOKKEEPING = re.compile("__(dict|weakref|annotat.*|dataclass_.*|repr|replace)__|_abc_impl")
_OF_NAMED_TUPLE = (*vars(namedtuple("Empty", "")), "__orig_bases__")
_OF_DATACLASS = ("__init__", "__eq__", "__hash__", "__setattr__", "__delattr__")
_OF_FLAX = ("_id", "_state")
_WRAPPERS: dict[type, tuple[str, ...]] = {
    partial: ("func", "args", "keywords"),
    MethodType: ("__func__", "__self__"),
    property: ("fget",),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
}
# Beyond these a trace is quicker.
_MOST_VALUES, _LARGEST_ARRAY = 5000, 250_000
_ANSWERS_KEPT = 64


class _Unknown(Exception):
    pass


@dataclass(frozen=True)
class _Question:
    about: Hashable
    answer: Callable[[], Any] = field(compare=False)


@lru_cache(_ANSWERS_KEPT)
def _answered(question: _Question) -> Any:
    return question.answer()


def recalled(answer: Callable[[], Any], *inputs: Any) -> Any:
    """The `answer`, which is spared if nothing has changed that its `inputs` could read."""
    readable = fingerprint(inputs)
    return answer() if readable is None else _answered(_Question(readable, answer))


def fingerprint(root: Any) -> Hashable | None:
    """None where the code might read something that this cannot see."""
    found: list[Hashable] = [repr(jax.config.values)]
    seen: dict[int, tuple[int, Any]] = {}
    names: set[str] = set()
    modules: list[ModuleType] = []

    def visit(value: Any) -> None:
        if type(value) in _SCALARS or isinstance(value, np.number | np.dtype):
            found.append(repr(value))
        elif id(value) in seen:
            found.append(seen[id(value)][0])
        elif isinstance(value, jax.ShapeDtypeStruct):
            found.append((value.shape, value.dtype))
        else:
            seen[id(value)] = len(seen), value
            if isinstance(value, ModuleType):
                modules.append(value)
            label, *parts = _contents(value, names)
            if len(found) + len(parts) > _MOST_VALUES:
                raise _Unknown
            found.append((label, len(parts)))
            for part in parts:
                visit(part)

    try:
        if getattr(nn.module, "_global_interceptor_stack", True):
            return None
        visit(root)
        # Any name in the code may be looked up in any module, and so lead to more of both.
        size = None
        while size != (size := (len(modules), len(names))):
            for module in [*modules]:
                for name in sorted(names & vars(module).keys()):
                    visit(vars(module)[name])
    except (_Unknown, RecursionError):
        return None
    return tuple(found)


def _contents(value: Any, names: set[str]) -> Iterator[Any]:
    """A label for `value`, and then all that it leads to. `names` gains those in its code."""
    kind = type(value)
    if isinstance(value, ModuleType):
        if value is not np and not _is_library(value.__name__):
            raise _Unknown
        yield value
    elif kind is np.ndarray or isinstance(value, jax.Array):
        is_gone = isinstance(value, jax.core.Tracer) or (
            kind is not np.ndarray and value.is_deleted()
        )
        if is_gone or value.size > _LARGEST_ARRAY or (kind is np.ndarray and value.dtype.hasobject):
            raise _Unknown
        yield kind, digest(value), getattr(value, "weak_type", False)
    elif id(value) in _PURE or kind is np.ufunc or _is_exported(value):
        if _READER.search(value.__name__):
            raise _Unknown
        yield value
    elif kind is FunctionType:
        yield value.__code__
        yield from (value.__defaults__, value.__kwdefaults__, vars(value))
        try:
            yield from [cell.cell_contents for cell in value.__closure__ or ()]
        except ValueError:  # a variable that has no value yet
            raise _Unknown from None
        if not _is_library(value.__globals__.get("__name__")):
            used, global_names = _names_in(value.__code__)
            names.update(used)
            for name in global_names:
                yield value.__globals__.get(name, vars(builtins).get(name))
    elif kind in _WRAPPERS:
        yield from (kind, *(getattr(value, name) for name in _WRAPPERS[kind]))
    elif isinstance(value, type):
        yield from _class_contents(value)
    elif isinstance(value, nn.Module) and value.scope is None:
        own = {n: part for n, part in vars(value).items() if n not in _OF_FLAX}
        yield from ("module", kind, own)
    else:
        if any(vars(base).get("__slots__") or _is_native(base) for base in kind.__mro__):
            raise _Unknown
        yield from ("instance", kind, getattr(value, "__dict__", None))
        if isinstance(value, tuple | list | dict | frozenset):
            yield from (*value, *value.values()) if isinstance(value, dict) else value


def _class_contents(kind: type) -> Iterator[Any]:
    if kind in _CONTAINERS:
        yield kind
        return
    if _is_native(kind):
        raise _Unknown
    yield kind.__name__
    yield from kind.__bases__
    if type(kind) is not type:
        yield type(kind)
    skipped = set(_OF_FLAX) if issubclass(kind, nn.Module) else set()
    if is_dataclass(kind):
        yield [f.default_factory for f in fields(kind) if f.default_factory is not MISSING]
        methods = {name: inspect.unwrap(vars(kind).get(name, len)) for name in _OF_DATACLASS}
        codes = {name: getattr(method, "__code__", None) for name, method in methods.items()}
        skipped |= {name for name, code in codes.items() if code and code.co_filename == "<string>"}
    elif "_fields" in vars(kind) and issubclass(kind, tuple):
        yield from (vars(kind)["_fields"], kind.__new__.__defaults__)
        skipped |= {*vars(kind)["_fields"], *_OF_NAMED_TUPLE}
    for name, part in vars(kind).items():
        if name not in skipped and not _BOOKKEEPING.fullmatch(name):
            yield from (name, part)


def _is_native(kind: type) -> bool:
    """Whether it is written in C, where it can keep what no `__dict__` shows."""
    is_immutable, is_from_python = kind.__flags__ & 1 << 8, kind.__flags__ & 1 << 9
    has_own_new = "__new__" in vars(kind) and not isinstance(vars(kind)["__new__"], staticmethod)
    return kind not in _CONTAINERS and bool(is_immutable or has_own_new or not is_from_python)


def _is_library(module: Any) -> bool:
    return isinstance(module, str) and bool(_LIBRARY.fullmatch(module))


def _is_exported(value: Any) -> bool:
    """Whether it is a function or a class that a library defines under its name."""
    module = getattr(value, "__module__", "") if callable(value) else ""
    place = vars(sys.modules.get(module, builtins)) if _is_library(module) else {}
    return place.get(getattr(value, "__name__", "") if place else "", MISSING) is value


@lru_cache(1024)
def _names_in(code: CodeType) -> tuple[frozenset[str], tuple[str, ...]]:
    """All names of attributes and globals in `code`, and the globals that it reads."""
    steps = list(dis.get_instructions(code))
    if any(step.opname in ("IMPORT_NAME", "LOAD_NAME") for step in steps):
        raise _Unknown
    used, global_names = set(code.co_names), {s.argval for s in steps if s.opname == "LOAD_GLOBAL"}
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            used.update(_names_in(inner)[0])
            global_names.update(_names_in(inner)[1])
    return frozenset(used), tuple(sorted(global_names))
