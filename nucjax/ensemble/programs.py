"""A run's checked data, and the compiled programs that take members through it."""

import hashlib
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from nucjax.ensemble.backends import fused
from nucjax.ensemble.backends.devices import OverMembers, share
from nucjax.ensemble.backends.hosts import on_all_hosts
from nucjax.ensemble.batches import in_runs
from nucjax.ensemble.calling import PyTree
from nucjax.ensemble.member import Data, Member, MemberState, mean_squared_error
from nucjax.errors import InputError

Arrays = tuple[ArrayLike, ArrayLike]
# The members' numbers, and how often each has been restarted.
Who = tuple[np.ndarray, np.ndarray]


class Programs:
    """Arguments and results are NumPy arrays with a leading member axis."""

    def __init__(
        self,
        member: Member,
        key: jax.Array,
        data: Arrays,
        development: Arrays | None,
        validation: Arrays | None,
        chunk_size: int | None,
    ) -> None:
        x, y = _checked(data, "training")
        size = min(member.batch_size, len(x))
        self._key, self._rows = key, len(x)
        self._plain = replace(member, batch_size=size, gpu_kernel=False)
        self._batches = share((in_runs(x, size), in_runs(y, size)))
        self._dev = None if development is None else share(_checked(development, "development"))
        self._held_out = None if validation is None else share(_checked(validation, "validation"))
        gpu_kernel = (
            member.gpu_kernel
            and member.loss is mean_squared_error
            and fused.serves(member.module, x, y, size)
            and fused.on_hopper()
            and fused.is_trusted(member.module, x.shape[1])
        )
        fastest = replace(self._plain, gpu_kernel=gpu_kernel)

        def spread(function: Callable[[PyTree, PyTree], PyTree]) -> Callable:
            return partial(on_all_hosts, OverMembers(function), chunk_size=chunk_size)

        self._init = spread(lambda who, x: fastest.init(member_key(key, *who), x))
        self._epochs = spread(lambda m, given: fastest.epochs(member_key(key, *m[0]), m[1], *given))
        self._score = spread(fastest.score)

    def init(self, who: Who) -> MemberState:
        return self._init(who, self._batches[0], rows=1)

    def epochs(
        self, who: Who, state: MemberState, numbers: range, advance: Callable[[int], None]
    ) -> tuple[MemberState, np.ndarray]:
        shared = (np.array(numbers), self._batches, self._dev)
        return self._epochs((who, state), shared, self._rows * len(numbers), advance=advance)

    def validation_loss(self, variables: PyTree) -> np.ndarray | None:
        held_out = self._held_out
        return None if held_out is None else self._score(variables, held_out, len(held_out[0]))

    def fingerprint(self, settings: tuple) -> str:
        """Identify a run. Its traced program stands for the module, the optimizer and the loss."""
        member, data = self._plain, (self._batches, self._dev, self._held_out)

        def program(key: jax.Array, batches: Data, dev: Data | None) -> PyTree:
            return member.epoch(key, member.init(key, batches[0]), jnp.int32(0), batches, dev)

        # Bare shapes keep the devices out of it, so that a run can resume on others.
        shapes = jax.tree.map(lambda a: jax.ShapeDtypeStruct(a.shape, a.dtype), data[:2])
        traced = jax.make_jaxpr(program)(self._key, *shapes)
        digest = hashlib.sha256(re.sub(r"0x[0-9a-f]+", "", f"{traced}{settings}").encode())
        for array in jax.tree.leaves((jax.random.key_data(self._key), traced.consts, data)):
            digest.update(np.asarray(array).tobytes())
        return digest.hexdigest()


def member_key(key: jax.Array, member: int | jax.Array, attempt: int | jax.Array = 0) -> jax.Array:
    return jax.random.fold_in(jax.random.fold_in(key, member), attempt)


def _checked(data: Arrays, role: str) -> tuple[np.ndarray, np.ndarray]:
    x, y = (np.atleast_1d(np.asarray(array)) for array in data)
    x, y = (array.astype(jax.dtypes.result_type(array), copy=False) for array in (x, y))
    if len(x) != len(y) or len(x) == 0:
        raise InputError(
            f"The {role} data has {len(x)} inputs and {len(y)} targets. "
            "Give one target for each input, with the rows first."
        )
    for name, array in (("input", x), ("target", y)):
        finite = finite_rows(array)
        if not finite.all():
            raise InputError(
                f"The {role} {name} in row {finite.argmin()} is not finite. Remove that row."
            )
    return x, y


def finite_rows(array: ArrayLike) -> np.ndarray:
    finite = np.isfinite(np.asarray(array))
    return np.asarray(finite.all(axis=tuple(range(1, finite.ndim))))
