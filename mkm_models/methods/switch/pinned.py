"""Named tuples of arrays that compiled code passes around as one pointer.

Numba passes a tuple field by field, at seven words for each array. The tree's state has some ninety arrays, so every
call would copy hundreds of words, and most of the compiler's time would go into those copies. A pinned tuple is a
table of its arrays' addresses and shapes. Compiled code reads it exactly as it reads the tuple.
"""

import functools
import struct
from typing import NamedTuple, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import types
from numba.core.base import BaseContext
from numba.core.pythonapi import _UnboxContext
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox
from numba.np.arrayobj import populate_array

Fields = TypeVar("Fields", bound=tuple[object, ...])
WORD = ir.IntType(64)


class Field(NamedTuple):
    name: str
    kind: types.Type
    offset: int  # of its first word in the table


class PinnedType(types.Type):
    def __init__(self, name: str, fields: tuple[Field, ...]) -> None:
        self.fields = fields
        super().__init__(name)

    @property
    def key(self) -> object:
        return self.name, self.fields

    def field(self, name: str) -> Field | None:
        return next((field for field in self.fields if field.name == name), None)


class _Pinned:
    def __init__(self, fields: tuple[object, ...]) -> None:
        self._fields = fields  # which keeps the arrays alive
        words: list[int] = []
        self._numba_type_ = _type_of(_lay_out(fields, words))
        self._table = np.array(words, np.int64)
        self.address = self._table.ctypes.data


def pinned(fields: Fields) -> Fields:
    """A named tuple of contiguous arrays, records, numbers and such tuples, as an argument for compiled code."""
    return fields if numba.config.DISABLE_JIT else cast(Fields, _Pinned(fields))


def _lay_out(value: object, words: list[int]) -> tuple[object, ...]:
    """Append the value's words to the table, and describe it."""
    first = len(words)
    if isinstance(value, tuple):
        return first, type(value), *(_lay_out(part, words) for part in value)
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        words += [value.ctypes.data, *value.shape]
        return first, np.ndarray, value.dtype, value.ndim
    if isinstance(value, np.void):
        words.append(np.frombuffer(value.data, np.uint8).ctypes.data)
        return first, np.void, value.dtype
    is_float = isinstance(value, float)
    words += struct.unpack("q", struct.pack("d" if is_float else "q", value))
    return first, np.void, np.dtype(float if is_float else np.int64)


@functools.cache
def _type_of(layout: tuple) -> types.Type:
    first, kind, *parts = layout
    if kind is np.ndarray:
        return types.Array(numba.from_dtype(parts[0]), parts[1], "C")
    if kind is np.void:
        return numba.from_dtype(parts[0])
    fields = (Field(name, _type_of(part), part[0] - first) for name, part in zip(kind._fields, parts))
    return PinnedType(f"Pinned{kind.__name__}", tuple(fields))


@register_model(PinnedType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: object, kind: PinnedType) -> None:
        super().__init__(manager, kind, WORD.as_pointer())


@unbox(PinnedType)
def _unbox(kind: PinnedType, value: ir.Value, context: _UnboxContext) -> NativeValue:
    address = context.pyapi.object_getattr_string(value, "address")
    table = context.pyapi.long_as_voidptr(address)
    context.pyapi.decref(address)
    return NativeValue(context.builder.bitcast(table, WORD.as_pointer()))


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = PinnedType

    def generic_resolve(self, kind: PinnedType, name: str) -> types.Type | None:
        field = kind.field(name)
        return None if field is None else field.kind


@lower_getattr_generic(PinnedType)
def _read(context: BaseContext, builder: ir.IRBuilder, kind: PinnedType, table: ir.Value, name: str) -> ir.Value:
    field = kind.field(name)
    assert field is not None

    def load(word: int, as_type: ir.Type) -> ir.Value:
        place = builder.gep(table, [WORD(field.offset + word)], inbounds=True)
        value = builder.load(builder.bitcast(place, as_type.as_pointer()))
        value.set_metadata("invariant.load", builder.module.add_metadata([]))  # so that it can leave a loop
        return value

    if isinstance(field.kind, PinnedType):
        return builder.gep(table, [WORD(field.offset)], inbounds=True)
    if not isinstance(field.kind, types.Array):
        return load(0, context.get_value_type(field.kind))
    item = context.get_data_type(field.kind.dtype)
    shape = [load(1 + axis, WORD) for axis in range(field.kind.ndim)]
    strides = [WORD(context.get_abi_sizeof(item))]
    for length in shape[:0:-1]:
        strides.insert(0, builder.mul(strides[0], length))
    array = context.make_array(field.kind)(context, builder)
    populate_array(array, load(0, item.as_pointer()), shape, strides, itemsize=strides[-1], meminfo=None)
    return array._getvalue()
