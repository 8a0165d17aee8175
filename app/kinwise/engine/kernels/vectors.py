"""What kernels that write their own vector instructions share. After editing this, delete Numba's cache."""

from typing import Any

from kinwise.engine.deferred import Deferred

ir = Deferred("llvmlite.ir")
types = Deferred("numba.core.types")
cgutils = Deferred("numba.core.cgutils")


def address_of(context: Any, builder: Any, array_type: Any, array: Any, position: Any, kind: Any) -> Any:
    """A pointer to a value of this `kind`, at a flat position of a contiguous array."""
    data = context.make_array(array_type)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [position]), kind.as_pointer())


def spread(builder: Any, number: Any, count: int) -> Any:
    """A vector of `count` times the number."""
    one = builder.insert_element(ir.VectorType(number.type, count)(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), count)(None))
