"""Arithmetic on 16 numbers at once, inside compiled loops.

Matching is made of loops that are too short for Numba to vectorise: a kernel's row, or a node's
members. So they take their numbers in *lanes*, which fit the processor's vector registers. Read
lanes as a float32 array of length 16, as the plain functions here spell out. The second half of
this file only tells Numba the same, for any processor.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable

from ..compiling import compiled

LANES = 16
COUNTING = np.arange(LANES, dtype=np.float32)
_COSINE = (0.99999944, -19.739034, 64.930613, -85.295971, 58.912555, -21.282102)  # of turns squared

_OPTIONS = {"fastmath": True, "error_model": "numpy", "no_cfunc_wrapper": True}
kernel = compiled(**_OPTIONS)
"""Compiles a loop that Python calls."""
helper = compiled(**_OPTIONS, no_cpython_wrapper=True, forceinline=True)
"""Compiles a part of such a loop. Python must not call it."""


def in_lanes(values: np.ndarray, axis: int = 0, dtype: type = np.float32) -> np.ndarray:
    """A copy in which an axis counts groups, whose members lie along a new last axis of lanes.

    Zeros fill up the last group. No lanes lie across two cache lines, which would double the time
    to load them.
    """
    before, length, after = values.shape[:axis], values.shape[axis], values.shape[axis + 1 :]
    filling = [(0, -length % LANES if other == axis else 0) for other in range(values.ndim)]
    groups = np.pad(values, filling).reshape(*before, -(-length // LANES), LANES, *after)
    groups = np.moveaxis(groups, axis + 1, -1)
    memory: np.ndarray = np.empty(groups.size + LANES, dtype)
    start = -memory.ctypes.data // memory.itemsize % LANES
    copy = memory[start : start + groups.size].reshape(groups.shape)
    copy[...] = groups
    return copy


def load(array: np.ndarray, *index: int) -> np.ndarray:
    """The lanes from ``array[index]`` on, along the last axis. No bounds are checked."""
    return array[index[:-1]][index[-1] : index[-1] + LANES].astype(np.float32)


def store(lanes: np.ndarray, array: np.ndarray, *index: int) -> None:
    """Put lanes where `load` would take them."""
    array[index[:-1]][index[-1] : index[-1] + LANES] = lanes


def filled(value: float) -> np.ndarray:
    """Lanes that all hold one value."""
    return np.full(LANES, value, np.float32)


def total(lanes: np.ndarray) -> float:
    """Their sum."""
    return lanes.sum()


def largest(lanes: np.ndarray) -> float:
    """Their maximum."""
    return lanes.max()


def paired(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The sums of neighbouring pairs: 8 from the first lanes, then 8 from the second."""
    return np.concatenate([first, second]).reshape(LANES, 2).sum(1)


def swapped(lanes: np.ndarray) -> np.ndarray:
    """With each pair of neighbours exchanged."""
    return lanes.reshape(-1, 2)[:, ::-1].ravel()


def rounded(lanes: np.ndarray) -> np.ndarray:
    """The nearest whole numbers."""
    return np.rint(lanes)


def larger(lanes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The larger of each pair."""
    return np.maximum(lanes, others)


@helper
def row_totals(square: np.ndarray) -> np.ndarray:
    """The `total` of each of 16 sets of lanes in a row, much faster than one by one."""
    first, second = _four_paired(square, 0), _four_paired(square, 4 * LANES)
    third, fourth = _four_paired(square, 8 * LANES), _four_paired(square, 12 * LANES)
    return paired(paired(first, second), paired(third, fourth))


@helper
def _four_paired(values: np.ndarray, at: int) -> np.ndarray:
    first = paired(load(values, at), load(values, at + LANES))
    return paired(first, paired(load(values, at + 2 * LANES), load(values, at + 3 * LANES)))


@helper
def wrapped(angles: np.ndarray) -> np.ndarray:
    """The same directions, within ±π."""
    return angles - math.tau * rounded(angles * (1 / math.tau))


@helper
def cosine(angles: np.ndarray) -> np.ndarray:
    """By a polynomial, to within 0.00001."""
    turns = angles * (1 / math.tau)
    turns = turns - rounded(turns)
    square, (a, b, c, d, e, f) = turns * turns, _COSINE
    return a + square * (b + square * (c + square * (d + square * (e + square * f))))


@helper
def exponential(powers: np.ndarray) -> np.ndarray:
    """Of powers up to 0, as the 32nd power of a short series. Those below -32 count as -32."""
    x = larger(powers * (1 / 32), filled(-1))
    value = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24))))
    for _ in range(5):
        value = value * value
    return value


_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)
_FAST = ("fast",)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__("Lanes")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        super().__init__(manager, kind, _VECTOR)


def _spread(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    """Lanes as they are, and a number in every lane."""
    if isinstance(kind, _Lanes):
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, _INDICES(None))


def _address(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    """Of the lanes at (array, *index)."""
    if kinds[0].dtype not in (types.float32, types.int16) or kinds[0].layout != "C":
        raise TypeError("lanes lie in contiguous arrays of float32 or int16")
    array = context.make_array(kinds[0])(context, builder, values[0])
    pairs = zip(values[1:], kinds[1:], strict=True)
    index = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    first = cgutils.get_item_pointer(context, builder, kinds[0], array, index)
    return builder.bitcast(
        first, ir.VectorType(context.get_data_type(kinds[0].dtype), LANES).as_pointer()
    )


def _llvm(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, values, fastmath=_FAST)


def _define(function: Any, result: Any, emit: Callable[..., Any]) -> None:
    """Have Numba compile calls of ``function`` to what ``emit`` builds."""

    def typer(a: Any, b: Any = None, c: Any = None, d: Any = None, e: Any = None) -> Any:
        return result

    type_callable(function)(lambda context: typer)
    lower_builtin(function, types.VarArg(types.Any))(
        lambda context, builder, call, values: emit(context, builder, call.args, values)
    )


def _define_operator(function: Any, instruction: str) -> None:
    def typer(a: Any, b: Any) -> Any:
        return _Lanes() if _Lanes() in (a, b) else None

    def emit(context: Any, builder: Any, call: Any, values: Any) -> Any:
        a, b = (_spread(context, builder, *pair) for pair in zip(values, call.args, strict=True))
        return getattr(builder, instruction)(a, b, flags=_FAST)

    type_callable(function)(lambda context: typer)
    for kinds in (_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes):
        lower_builtin(function, *kinds)(emit)


def _emit_load(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    lanes = builder.load(_address(context, builder, kinds, values), align=2)
    return lanes if lanes.type == _VECTOR else builder.sitofp(lanes, _VECTOR)


def _emit_store(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    builder.store(values[0], _address(context, builder, kinds[1:], values[1:]), align=4)
    return context.get_dummy_value()


def _emit_paired(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    picks = (_INDICES(list(range(first, 2 * LANES, 2))) for first in (0, 1))
    return builder.fadd(*(builder.shuffle_vector(*values, pick) for pick in picks))


def _emit_swapped(context: Any, builder: Any, kinds: Any, values: Any) -> Any:
    return builder.shuffle_vector(*values, *values, _INDICES([at ^ 1 for at in range(LANES)]))


_define(swapped, _Lanes(), _emit_swapped)
_define(paired, _Lanes(), _emit_paired)
_define(load, _Lanes(), _emit_load)
_define(store, types.none, _emit_store)
_define(filled, _Lanes(), lambda c, b, kinds, values: _spread(c, b, values[0], kinds[0]))
_define(rounded, _Lanes(), lambda c, b, kinds, values: _llvm(b, "rint", _VECTOR, *values))
_define(larger, _Lanes(), lambda c, b, kinds, values: _llvm(b, "maxnum", _VECTOR, *values))
_define(
    largest,
    types.float32,
    lambda c, b, kinds, values: _llvm(b, "vector.reduce.fmax", _VECTOR.element, *values),
)
_define(
    total,
    types.float32,
    lambda c, b, kinds, values: _llvm(
        b, "vector.reduce.fadd", _VECTOR.element, _VECTOR.element(0), *values
    ),
)
for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _name), _instruction)
