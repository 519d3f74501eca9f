"""Sixteen floats handled as one value inside a kernel.

The hot loops run over a few dozen ability values. That is too short for the compiler's own
vectoriser to pay, so kernels say `load(table, row, q) + load(table, other, q)` and LLVM maps it to
whatever vector registers the processor has. Each function's Python body is its definition, and is
what runs with the JIT off. Arrays must be C-contiguous, with rows a multiple of WIDTH long.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_jitable, register_model, type_callable

from irtlib.arrays import Floats

WIDTH = 16
NEGLIGIBLE = -36.0  # exp of this is the rounding error of 1.0


def round_up(count: float) -> int:
    """The smallest multiple of WIDTH that is at least `count`."""
    return WIDTH * int(-(-count // WIDTH))


def padded(array: Floats) -> Floats:
    """`array` with its last axis filled with zeros up to a multiple of WIDTH."""
    length = array.shape[-1]
    if length % WIDTH == 0:
        return np.ascontiguousarray(array)
    result = np.zeros((*array.shape[:-1], round_up(length)))
    result[..., :length] = array
    return result


def trimmed(table: Floats, columns: int) -> Floats:
    """A table that was worked out on `padded` columns, without the padding."""
    return table if table.shape[1] == columns else np.ascontiguousarray(table[:, :columns])


def load(array: Floats, row: int, start: int) -> Floats:
    return array[row, start : start + WIDTH].copy()


def store(array: Floats, row: int, start: int, lanes: Floats) -> None:
    array[row, start : start + WIDTH] = lanes


def splat(value: float) -> Floats:
    return np.full(WIDTH, value)


def maximum(left: Floats, right: Floats) -> Floats:
    return np.where(left > right, left, right)


def total(lanes: Floats) -> float:
    return float(lanes.sum())


def largest(lanes: Floats) -> float:
    return float(lanes.max())


def binary_exponent(lanes: Floats) -> Floats:
    return np.frexp(lanes)[1] - 1.0


def power_of_two_below(lanes: Floats) -> Floats:
    return np.asarray(2 ** binary_exponent(lanes))


@register_jitable(forceinline=True)
def exp_of_negative(lanes: Floats) -> Floats:
    """exp(x) for x <= 0, to 1e-13 and 11 digits; an x below NEGLIGIBLE counts as that.

    A Taylor series gives exp(x / 128), and seven squarings undo the division.
    """
    x = maximum(lanes, splat(NEGLIGIBLE)) * (1 / 128)
    square = x * x
    low = (x + 1.0) + square * (x * (1 / 6) + 1 / 2)
    middle = (x * (1 / 120) + 1 / 24) + square * (x * (1 / 5040) + 1 / 720)
    high = (x * (1 / 362880) + 1 / 40320) + square * (1 / 3628800)
    fourth = square * square
    result = low + fourth * (middle + fourth * high)
    for _ in range(7):
        result = result * result
    return result


@register_jitable(forceinline=True)
def log_of_positive(lanes: Floats) -> Floats:
    """log(x) for a finite x above 1e-300, to rounding error.

    With p the power of two nearest to x, log(x / p) = 2 atanh((x - p) / (x + p)), a short series.
    """
    shifted = lanes * math.sqrt(2)
    power = power_of_two_below(shifted)
    x = (lanes - power) / (lanes + power)
    square = x * x
    fourth = square * square
    low = (square * (2 / 3) + 2.0) + fourth * (square * (2 / 7) + 2 / 5)
    middle = (square * (2 / 11) + 2 / 9) + fourth * (square * (2 / 15) + 2 / 13)
    high = square * (2 / 19) + 2 / 17
    eighth = fourth * fourth
    return x * (low + eighth * (middle + eighth * high)) + binary_exponent(shifted) * math.log(2)


# What follows teaches numba the functions above.

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_LANES = _LanesType()
_MATRIX = (types.Array, types.Integer, types.Integer)


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _shuffle(builder: Any, vector: Any, positions: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(positions)), list(positions))
    return builder.shuffle_vector(vector, vector, mask)


def _splat(builder: Any, value: Any) -> Any:
    first = builder.insert_element(ir.Constant(_VECTOR, None), value, ir.IntType(32)(0))
    return _shuffle(builder, first, [0] * WIDTH)


def _maximum(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _fold(builder: Any, vector: Any, combine: Callable[..., Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        halves = (_shuffle(builder, vector, range(start, start + half)) for start in (0, half))
        vector = combine(builder, *halves)
    return builder.extract_element(vector, ir.IntType(32)(0))


def _integers(bits: int, value: int) -> Any:
    return ir.Constant(ir.VectorType(ir.IntType(bits), WIDTH), [value] * WIDTH)


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    matrix = context.make_array(signature.args[0])(context, builder, args[0])
    index = [context.cast(builder, args[k], signature.args[k], types.intp) for k in (1, 2)]
    first = cgutils.get_item_pointer(context, builder, signature.args[0], matrix, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


def _is_matrix(array: Any) -> bool:
    return bool(array.ndim == 2 and array.layout == "C" and array.dtype == types.float64)


type_callable(load)(lambda _: lambda array, row, start: _LANES if _is_matrix(array) else None)
type_callable(store)(
    lambda _: lambda array, row, start, lanes: types.none if _is_matrix(array) else None
)
type_callable(splat)(lambda _: lambda value: _LANES)
type_callable(maximum)(lambda _: lambda left, right: _LANES)
type_callable(binary_exponent)(lambda _: lambda lanes: _LANES)
type_callable(power_of_two_below)(lambda _: lambda lanes: _LANES)
type_callable(total)(lambda _: lambda lanes: types.float64)
type_callable(largest)(lambda _: lambda lanes: types.float64)

lower_builtin(splat, types.float64)(lambda _, builder, __, args: _splat(builder, *args))
lower_builtin(maximum, _LANES, _LANES)(lambda _, builder, __, args: _maximum(builder, *args))
lower_builtin(largest, _LANES)(lambda _, builder, __, args: _fold(builder, args[0], _maximum))
lower_builtin(total, _LANES)(
    lambda _, builder, __, args: _fold(builder, args[0], ir.IRBuilder.fadd)
)


@lower_builtin(load, *_MATRIX)
def _lower_load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return builder.load(_address(context, builder, signature, args), align=8)


@lower_builtin(store, *_MATRIX, _LANES)
def _lower_store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    builder.store(args[3], _address(context, builder, signature, args), align=8)
    return context.get_dummy_value()


@lower_builtin(binary_exponent, _LANES)
def _lower_exponent(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    mantissa_bits, bias = _integers(64, 52), _integers(32, 1023)
    biased = builder.lshr(builder.bitcast(args[0], mantissa_bits.type), mantissa_bits)
    return builder.sitofp(builder.sub(builder.trunc(biased, bias.type), bias), _VECTOR)


@lower_builtin(power_of_two_below, _LANES)
def _lower_power(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    exponent_bits = _integers(64, 0x7FF << 52)
    kept = builder.and_(builder.bitcast(args[0], exponent_bits.type), exponent_bits)
    return builder.bitcast(kept, _VECTOR)


def _define_arithmetic(operation: Any, instruction: str) -> None:
    """Lanes on the left; lanes or a float on the right."""

    def result_type(left: Any, right: Any) -> Any:
        return _LANES if left == _LANES and right in (_LANES, types.float64) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        right = args[1] if signature.args[1] == _LANES else _splat(builder, args[1])
        # "contract" allows fused multiply-add and leaves NaN and infinity alone.
        return getattr(builder, instruction)(args[0], right, flags=["contract"])

    type_callable(operation)(lambda _: result_type)
    lower_builtin(operation, _LANES, _LANES)(lower)
    lower_builtin(operation, _LANES, types.float64)(lower)


_define_arithmetic(operator.add, "fadd")
_define_arithmetic(operator.sub, "fsub")
_define_arithmetic(operator.mul, "fmul")
_define_arithmetic(operator.truediv, "fdiv")
