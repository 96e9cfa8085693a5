"""Small matrix products for Numba, with the sums held in vector registers.

At DeST's sizes a BLAS call costs more than its arithmetic, and its rounding depends on the batch.
These are batch-invariant: a person's scores do not depend on who else is in the batch.
"""

import math
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils

from engines.runtimes import Floats
from engines.runtimes.packed_weights import LANES

# Without Numba's memory runtime, code that would allocate does not compile.
entry: Any = partial(njit, cache=True, _nrt=False, error_model="numpy", no_cfunc_wrapper=True)
# What only compiled code may call. It compiles sooner with no wrapper for Python.
kernel: Any = partial(entry, no_cpython_wrapper=True)
intrinsic: Any = extending.intrinsic  # its callers leave out the first argument

# What `matmul` does besides: add to `out`; take the first row of `w` as biases; clip at 0.
PLAIN, ADD, BIAS, RELU = 0, 1, 2, 4

MATRIX = types.float32[:, :]
LANE, VECTOR = ir.IntType(32), ir.VectorType(ir.FloatType(), LANES)


def _tile(rows: int, vectors: int) -> Any:
    """An instruction for the `rows` by `vectors` × LANES of a product from (row, column) on."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        x, w, out = (context.make_array(MATRIX)(context, builder, a) for a in arguments[:3])
        row, column, how = arguments[3:]
        number = row.type
        lines = [builder.add(row, number(n)) for n in range(rows)]
        columns = [builder.add(column, number(n * LANES)) for n in range(vectors)]

        def element(array: Any, line: Any, place: Any) -> Any:
            down, across = cgutils.unpack_tuple(builder, array.strides)
            offset = builder.add(builder.mul(line, down), builder.mul(place, across))
            return cgutils.pointer_add(builder, array.data, offset)

        def vector(array: Any, line: Any, place: Any) -> Any:
            pointer = builder.gep(element(array, line, number(0)), [place])
            return builder.bitcast(pointer, VECTOR.as_pointer())

        def asked(flag: int) -> Any:
            return builder.icmp_signed("!=", builder.and_(how, number(flag)), number(0))

        sums = {
            (line, place): cgutils.alloca_once_value(builder, VECTOR(None))
            for line in lines
            for place in columns
        }
        with builder.if_then(asked(ADD)):
            for (line, place), total in sums.items():
                builder.store(builder.load(vector(out, line, place), align=4), total)
        with builder.if_then(asked(BIAS)):
            for (_, place), total in sums.items():
                bias = builder.load(vector(w, number(0), place), align=4)
                builder.store(builder.fadd(builder.load(total), bias), total)

        fma = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(VECTOR, [VECTOR] * 3), f"llvm.fmuladd.v{LANES}f32"
        )
        first = builder.zext(asked(BIAS), number)
        with cgutils.for_range(builder, builder.extract_value(x.shape, 1)) as loop:
            inner = builder.add(loop.index, first)
            weights = {place: builder.load(vector(w, inner, place), align=4) for place in columns}
            for (line, place), total in sums.items():
                factor = builder.load(element(x, line, loop.index))
                spread = builder.insert_element(VECTOR(None), factor, LANE(0))
                spread = builder.shuffle_vector(spread, spread, ir.VectorType(LANE, LANES)(None))
                added = builder.call(fma, [spread, weights[place], builder.load(total)])
                builder.store(added, total)

        floor = builder.select(asked(RELU), VECTOR(None), VECTOR([-math.inf] * LANES))
        for (line, place), total in sums.items():
            value = builder.load(total)
            value = builder.select(builder.fcmp_ordered("<", value, floor), floor, value)
            builder.store(value, vector(out, line, place), align=4)

    @intrinsic
    def tile(_: Any, x: Any, w: Any, out: Any, row: Any, column: Any, how: Any) -> Any:
        return types.none(MATRIX, MATRIX, MATRIX, types.intp, types.intp, types.intp), emit

    return tile


_4x4, _4x3, _4x2, _4x1, _1x4, _1x3, _1x2, _1x1 = (_tile(r, v) for r in (4, 1) for v in (4, 3, 2, 1))


@intrinsic
def _vectors_in_four_rows(_: Any) -> Any:
    """The widest tile whose sums fit in the registers: AVX-512 has four times AVX2's or NEON's."""

    def emit(context: Any, *_: Any) -> Any:
        features = context.codegen().magic_tuple()[2]
        return context.get_constant(types.intp, 4 if "+avx512f" in features else 1)

    return types.intp(), emit


@kernel(types.none(MATRIX, MATRIX, MATRIX, types.intp))
def matmul(x: Floats, w: Floats, out: Floats, how: int) -> None:
    """`x @ w` into as many rows of `out` as `x` has. Only `x` may have gaps within its rows."""
    # Four rows share each load of the weights. A lone row needs a wide tile to hide FMA's latency.
    width, grouped, most = out.shape[1], len(x) // 4 * 4, _vectors_in_four_rows()
    for column in range(0, width, most * LANES):
        vectors = min((width - column) // LANES, most)
        for row in range(0, grouped, 4):
            if vectors == 4:
                _4x4(x, w, out, row, column, how)
            elif vectors == 3:
                _4x3(x, w, out, row, column, how)
            elif vectors == 2:
                _4x2(x, w, out, row, column, how)
            else:
                _4x1(x, w, out, row, column, how)
    for row in range(grouped, len(x)):
        for column in range(0, width, 4 * LANES):
            vectors = (width - column) // LANES
            if vectors >= 4:
                _1x4(x, w, out, row, column, how)
            elif vectors == 3:
                _1x3(x, w, out, row, column, how)
            elif vectors == 2:
                _1x2(x, w, out, row, column, how)
            else:
                _1x1(x, w, out, row, column, how)


@intrinsic
def matrix(_: Any, array: Any, rows: Any, columns: Any) -> Any:
    """Views a contiguous array's start as rows × columns, without `reshape`'s allocation."""
    kind = types.float32[:, ::1]

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        shape, size = list(arguments[1:]), context.get_constant(types.intp, 4)
        view = context.make_array(kind)(context, builder)
        strides = [builder.mul(shape[1], size), size]
        context.populate_array(
            view, data=data, shape=shape, strides=strides, itemsize=size, meminfo=None
        )
        return view._getvalue()

    return (kind(array, types.intp, types.intp), emit) if array.layout == "C" else None


@intrinsic
def prefetch(_: Any, row: Any, index: Any) -> Any:
    """Starts to fetch the cache line of `row[index]`, and does not wait for it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        address = builder.bitcast(builder.gep(array.data, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, LANE, LANE, LANE])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, LANE(0), LANE(2), LANE(1)])  # to read, into L2, as data

    return types.none(row, types.intp), emit


@kernel(forceinline=True)
def exp(x: np.float32) -> np.float32:
    """eˣ for x ≤ 0, to float32's precision, in a form that vectorises as libm's does not."""
    f = np.float32
    x = max(x, f(-60)) * f(1.44269504)  # any lower, and its products would be slow subnormals
    whole = np.floor(x + f(0.5))
    r = (x - whole) * f(0.69314718)
    series = f(1 / 24) + r * (f(1 / 120) + r * f(1 / 720))
    series = f(1) + r * (f(1) + r * (f(1 / 2) + r * (f(1 / 6) + r * series)))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@kernel(forceinline=True)
def sigmoid(x: np.float32) -> np.float32:
    small = exp(-abs(x))
    return (np.float32(1) if x > 0 else small) / (np.float32(1) + small)


@kernel(forceinline=True)
def gelu(x: np.float32) -> np.float32:
    """x·Φ(x), with erf by Abramowitz and Stegun's 7.1.26, which is within 1.5e-7."""
    f = np.float32
    t = f(1) / (f(1) + f(0.3275911 * 0.70710678) * abs(x))
    series = f(1.421413741) + t * (f(-1.453152027) + t * f(1.061405429))
    tail = t * (f(0.254829592) + t * (f(-0.284496736) + t * series)) * exp(x * x * f(-0.5))
    return max(x, f(0)) - abs(x) * tail * f(0.5)


def aligned_zeros(*shape: int) -> Floats:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape)
    spare = np.zeros(size + LANES, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size].reshape(shape)
