"""The compiled forms of the innermost loops: a count of bits, and two of `square_loops.py`.

Numba unrolls a short loop of known length into single operations, and never packs those into vectors. So
those two say in LLVM's own terms that a row of the table is one vector.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_STREAMS = 4  # of terms, so that each sum need not wait for the one before


def _rows_combined(times: Callable[..., Any], plus: Callable[..., Any]) -> Any:
    def typed(_context: Any, states: Any, out: Any, weights: Any, table: Any) -> Any:
        vector, index = ir.VectorType(ir.DoubleType(), len(states)), ir.IntType(32)

        def generated(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            def address(argument: int, offset: int, kind: Any) -> Any:
                array, start = (builder.extract_value(arguments[argument], part) for part in (0, 1))
                data = context.make_array(signature.args[argument][0])(context, builder, array).data
                entry = builder.gep(data, [builder.add(start, start.type(offset))])
                return builder.bitcast(entry, kind.as_pointer())

            sums: list[Any] = []
            for k in range(len(states)):
                weight = builder.load(address(2, k, ir.DoubleType()))
                one = builder.insert_element(vector(None), weight, index(0))
                spread = builder.shuffle_vector(one, one, ir.VectorType(index, len(states))(None))
                term = times(builder, spread, builder.load(address(3, k * len(states), vector), align=8))
                sums.append(term if k < _STREAMS else plus(builder, sums.pop(0), term))
            builder.store(reduce(lambda a, b: plus(builder, a, b), sums), address(1, 0, vector), align=8)

        return types.none(states, out, weights, table), generated

    return intrinsic(typed)


def _bit_count(_context: Any, word: Any) -> Any:
    return word(word), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


COMPILED_FORMS = {
    "_bit_count": intrinsic(_bit_count),
    "_sum_rows": _rows_combined(
        lambda builder, a, b: builder.fmul(a, b, flags=["contract"]),
        lambda builder, a, b: builder.fadd(a, b, flags=["contract"]),
    ),
    "_best_rows": _rows_combined(
        lambda builder, a, b: builder.fadd(a, b),
        lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b),
    ),
}
