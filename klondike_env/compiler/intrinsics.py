"""`@compiles`, which gives a Python function the LLVM instructions that kernels run in its place.

The Python body is the definition. It runs outside kernels, and in them with the JIT off:

    def add(a: Vector, b: Vector) -> Vector:
        return a + b

    @compiles(add, VECTOR, VECTOR, returns=VECTOR)
    def _add(builder, a, b):
        return builder.fadd(a, b)

It rests on Numba's low-level extension API. `numba.extending.intrinsic` would not do, since Python
cannot call what that makes.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

Emitter: TypeAlias = Callable[..., Any]
BIT, BYTE, INT32, INT64 = map(ir.IntType, (1, 8, 32, 64))


class Operand(NamedTuple):
    """An argument with its Numba type. The value of an array is a pointer to its first item."""

    value: Any
    type: Any


def compiles(
    function: Callable[..., Any], *parameters: Any, returns: Any = types.none
) -> Callable[[Emitter], Emitter]:
    """Make a decorator for `emit(builder, *arguments)`, which builds `function`'s instructions.

    Args:
        function: The Python function whose calls are replaced in kernels.
        *parameters: For each parameter, either a Numba type or a test of the argument's type, such
            as `array_of` returns. With a type, the argument is converted, and `emit` gets its LLVM
            value. With a test, `emit` gets an `Operand`.
        returns: The Numba type of the result.
    """

    @functools.wraps(function)  # Numba reads the names of the parameters
    def signature(*given: Any) -> Any:
        accepted = list(map(_accepted_type, parameters, given))
        return None if None in accepted else returns(*accepted)

    def register(emit: Emitter) -> Emitter:
        def lower(context: Any, builder: Any, call: Any, values: Any) -> Any:
            argument = functools.partial(_argument, context, builder)
            result = emit(builder, *map(argument, parameters, call.args, values))
            return context.get_dummy_value() if returns == types.none else result

        type_callable(function)(lambda _: signature)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return emit

    return register


def _accepted_type(parameter: Any, given: Any) -> Any:
    if isinstance(parameter, types.Type):
        return parameter
    return given if parameter(given) else None


def _argument(context: Any, builder: Any, parameter: Any, kind: Any, value: Any) -> Any:
    if isinstance(parameter, types.Type):
        return value
    if isinstance(kind, types.Array):
        value = cgutils.create_struct_proxy(kind)(context, builder, value=value).data
    return Operand(value, kind)


def array_of(item: Any, dimensions: int = 1) -> Callable[[Any], bool]:
    """Return a test for a contiguous array. `item` is a Numba type, or a class of such types."""

    def accepts(kind: Any) -> bool:
        if not isinstance(kind, types.Array) or (kind.ndim, kind.layout) != (dimensions, "C"):
            return False
        return isinstance(kind.dtype, item) if isinstance(item, type) else bool(kind.dtype == item)

    return accepts


def is_constant(kind: Any) -> bool:
    """Test for an integer that is known while compiling. Its value is `type.literal_value`."""
    return isinstance(kind, types.IntegerLiteral)


def pointer(builder: Any, array: Operand, index: Any, target: Any) -> Any:
    """Return the address of the item at a flat `index`, as a pointer to the type `target`."""
    return builder.bitcast(builder.gep(array.value, [index]), target.as_pointer())


def shuffle(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    """Return a vector made of the given lanes of `vector`."""
    return builder.shuffle_vector(vector, vector, ir.VectorType(INT32, len(lanes))(list(lanes)))


def broadcast(builder: Any, value: Any, count: int) -> Any:
    """Return a vector with `value` in each of its `count` lanes."""
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, INT32(0))
    return shuffle(builder, single, [0] * count)


def call_llvm(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """Call one of LLVM's own intrinsics, by its full name."""
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(builder.module.declare_intrinsic(name, fnty=kind), arguments)
