"""`by_reference` in jitted code, through private parts of numba.

numba passes a tuple by value, as seven or more arguments for each array. With hundreds of them to
a call, most of the compiling would go into copying arguments.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)

from .reference import by_reference


class _Reference(types.Type):
    def __init__(self, target: Any):
        self.target = target
        super().__init__(f"reference({target.name})")

    @property
    def key(self) -> Any:
        return self.target


@register_model(_Reference)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: _Reference):
        target = manager.lookup(reference.target).get_value_type()
        super().__init__(manager, reference, target.as_pointer())


@type_callable(by_reference)
def _type_call(_: Any) -> Any:
    return lambda fields: fields if fields == types.none else _Reference(fields)


@lower_builtin(by_reference, types.Any)
def _lower_call(_: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    is_none = signature.return_type == types.none
    return arguments[0] if is_none else cgutils.alloca_once_value(builder, arguments[0])


@infer_getattr
class _Attributes(AttributeTemplate):
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:  # type: ignore[override]
        return reference.target[reference.target.fields.index(name)]


@lower_getattr_generic(_Reference)
def _lower_attribute(_: Any, builder: Any, reference: _Reference, address: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    return builder.load(cgutils.gep_inbounds(builder, address, 0, index))
