"""Vectors of 16 floats for numba, which cannot be made to keep a tile of sums in registers.

LLVM turns each operation into whatever the processor has: one AVX-512 instruction, two of AVX2
or four of NEON. Positions count floats from the start of a contiguous float32 array, and are not
bounds-checked.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import models, overload, register_model
from numpy.typing import NDArray

LANES = 16

intrinsic: Any = extending.intrinsic  # its type hints count the context that numba supplies

# A tile of sums, a row of the right matrix and one number of the left must fit in the registers.
_HAS_AVX512 = "+avx512f" in cpu_target.target_context.codegen().magic_tuple()[2]
TILE_ROWS, _TILE_LANES = (8, 16) if _HAS_AVX512 else (4, 8)
_TILE_VECTORS = 3
TILE_COLUMNS = _TILE_VECTORS * _TILE_LANES

_FLOAT = ir.FloatType()
_INT = ir.IntType(32)
_LANES = ir.VectorType(_FLOAT, LANES)


class _VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("Vector")


Vector = _VectorType()


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _LANES)


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    spare = np.zeros(size + LANES, np.float32)
    skip = -spare.ctypes.data // 4 % LANES
    return spare[skip : skip + size].reshape(shape)


def aligned(values: NDArray[Any]) -> NDArray[np.float32]:
    """A float32 copy that starts on a cache line."""
    copy = aligned_zeros(*values.shape)
    copy[...] = values
    return copy


def _address(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [position])


def _read(builder: Any, address: Any, kind: Any = _LANES) -> Any:
    return builder.load(builder.bitcast(address, kind.as_pointer()), align=4)


def _write(builder: Any, address: Any, value: Any) -> None:
    builder.store(value, builder.bitcast(address, value.type.as_pointer()), align=4)


def _splat(builder: Any, number: Any, kind: Any = _LANES) -> Any:
    first = builder.insert_element(kind(None), number, _INT(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT, kind.count)(None))


def _multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    signature = ir.FunctionType(a.type, [a.type] * 3)
    name = f"llvm.fmuladd.v{a.type.count}f32"
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), [a, b, c])


@intrinsic
def load(_: Any, array: Any, position: Any) -> Any:
    """The vector at a position of an array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _read(builder, _address(context, builder, array, *values))

    return Vector(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, position: Any, vector: Any) -> Any:
    """Write a vector at a position of an array."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        _write(builder, _address(context, builder, array, *values[:2]), values[2])

    return types.none(array, types.intp, Vector), emit


@intrinsic
def prefetch(_: Any, array: Any, position: Any) -> Any:
    """Start bringing a cache line into the second-level cache."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.bitcast(_address(context, builder, array, *values), cgutils.voidptr_t)
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, _INT, _INT, _INT])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, _INT(0), _INT(2), _INT(1)])

    return types.none(array, types.intp), emit


@intrinsic
def splat(_: Any, number: Any) -> Any:
    """A vector with this number in every lane."""
    return Vector(types.float32), lambda context, builder, _, values: _splat(builder, *values)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The larger of two vectors, lane by lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return Vector(Vector, Vector), emit


@intrinsic
def multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, lane by lane."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _multiply_add(builder, *values)

    return Vector(Vector, Vector, Vector), emit


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    """The sum of a vector's lanes."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        signature = ir.FunctionType(_FLOAT, [_FLOAT, _LANES])
        name = f"llvm.vector.reduce.fadd.v{LANES}f32"
        function = cgutils.get_or_insert_function(builder.module, signature, name)
        return builder.call(function, [_FLOAT(0), *values], fastmath=["reassoc"])

    return types.float32(Vector), emit


@intrinsic
def _add(_: Any, a: Any, b: Any) -> Any:
    return Vector(Vector, Vector), lambda context, builder, _, values: builder.fadd(*values)


@overload(operator.add)
def _plus(a, b):  # type: ignore[no-untyped-def]  # numba compares this signature with the lambda's
    return (lambda a, b: _add(a, b)) if a == b == Vector else None


def linear_map(matrix: NDArray[np.float64]) -> Callable[..., Any]:
    """An intrinsic that multiplies a tuple of vectors by a fixed matrix, skipping its zeros."""

    @intrinsic
    def apply(_: Any, vectors: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            inputs = cgutils.unpack_tuple(builder, values[0])
            sums = []
            for row in matrix:
                # Starting from a weight of 1 saves the one product that is not fused with a sum.
                order = sorted(np.flatnonzero(row), key=lambda column: row[column] != 1)
                total = builder.fmul(inputs[order[0]], _LANES(float(row[order[0]])))
                for column in order[1:]:
                    weight = _LANES(float(row[column]))
                    total = _multiply_add(builder, inputs[column], weight, total)
                sums.append(total)
            return context.make_tuple(builder, signature.return_type, sums)

        return types.UniTuple(Vector, len(matrix))(types.UniTuple(Vector, matrix.shape[1])), emit

    return apply


def strided_load(count: int) -> Callable[..., Any]:
    """An intrinsic (array, position, stride) that gives a tuple of `count` vectors."""

    @intrinsic
    def load_many(_: Any, array: Any, position: Any, stride: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            first = _address(context, builder, array, *values[:2])
            vectors = [_read(builder, _step(builder, first, values[2], k)) for k in range(count)]
            return context.make_tuple(builder, signature.return_type, vectors)

        return types.UniTuple(Vector, count)(array, types.intp, types.intp), emit

    return load_many


@intrinsic
def pick(_: Any, array: Any, position: Any, offsets: Any) -> Any:
    """The tuple of array[position + offset] for a tuple of offsets, from an array of integers."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = _address(context, builder, array, *values[:2])
        steps = cgutils.unpack_tuple(builder, values[2])
        items = [builder.load(builder.gep(first, [step])) for step in steps]
        return context.make_tuple(builder, signature.return_type, items)

    return types.UniTuple(array.dtype, len(offsets))(array, types.intp, offsets), emit


@intrinsic
def strided_store(_: Any, array: Any, position: Any, stride: Any, vectors: Any) -> Any:
    """Write a tuple of vectors, `stride` floats apart."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> None:
        first = _address(context, builder, array, *values[:2])
        for k, vector in enumerate(cgutils.unpack_tuple(builder, values[3])):
            _write(builder, _step(builder, first, values[2], k), vector)

    return types.none(array, types.intp, types.intp, vectors), emit


def _step(builder: Any, address: Any, stride: Any, steps: int) -> Any:
    return builder.gep(address, [builder.mul(stride, stride.type(steps))])


@intrinsic
def tile_product(_: Any, left: Any, right: Any, out: Any, depth: Any) -> Any:
    """out = left @ right for TILE_ROWS x `depth` by `depth` x TILE_COLUMNS.

    Each matrix is a tuple of (array, position, row stride).
    """
    kind = ir.VectorType(_FLOAT, _TILE_LANES)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def matrix(number: int) -> Callable[[Any, Any], Any]:
            array, position, stride = cgutils.unpack_tuple(builder, values[number])
            first = _address(context, builder, signature.args[number][0], array, position)
            return lambda row, column: builder.gep(
                first, [builder.add(builder.mul(row, stride), column)]
            )

        left_at, right_at, out_at = map(matrix, range(3))
        rows = [cgutils.intp_t(row) for row in range(TILE_ROWS)]
        columns = [cgutils.intp_t(column) for column in range(0, TILE_COLUMNS, _TILE_LANES)]
        sums = [[cgutils.alloca_once_value(builder, kind(None)) for _ in columns] for _ in rows]
        with cgutils.for_range(builder, values[3]) as loop:
            weights = [_read(builder, right_at(loop.index, column), kind) for column in columns]
            for row, row_sums in zip(rows, sums, strict=True):
                factor = _splat(builder, builder.load(left_at(row, loop.index)), kind)
                for weight, total in zip(weights, row_sums, strict=True):
                    builder.store(
                        _multiply_add(builder, factor, weight, builder.load(total)), total
                    )
        for row, row_sums in zip(rows, sums, strict=True):
            for column, total in zip(columns, row_sums, strict=True):
                _write(builder, out_at(row, column), builder.load(total))

    def as_matrix(given: Any) -> Any:
        return types.Tuple([given[0], types.intp, types.intp])

    return types.none(as_matrix(left), as_matrix(right), as_matrix(out), types.intp), emit
