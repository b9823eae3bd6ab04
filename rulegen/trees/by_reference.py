"""Named tuples that kernels hand on as one pointer.

Numba spreads a tuple over a call's arguments, seven or more for each array in it. Kernels that
share dozens of arrays then spend most of their compiling, and some of their running, on that.
"""

import zlib
from typing import Any

from numba import typeof, types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)


class Reference(types.Type):  # type: ignore[misc]
    """The numba type of such a tuple. A kernel can read its fields by name, and pass it on."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"{target.instance_class.__name__}{zlib.crc32(target.name.encode()):x}")


def pass_by_reference(named_tuple: type) -> None:
    typeof_impl.register(named_tuple, _type_of)


def _type_of(value: Any, _: Any) -> Reference:
    return Reference(types.NamedTuple([typeof(field) for field in value], type(value)))


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@unbox(Reference)
def _unbox(reference: Reference, value: Any, c: Any) -> Any:
    fields = c.unbox(reference.target, value)
    pointer = cgutils.alloca_once_value(c.builder, fields.value)
    return NativeValue(pointer, fields.is_error, fields.cleanup)


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    place = reference.target.fields.index(name)
    field = builder.load(cgutils.gep_inbounds(builder, pointer, 0, place))
    # A tuple never changes, so a loop need not read its fields again after each write to an array.
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    return field
