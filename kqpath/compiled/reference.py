"""Named tuples of arrays, passed between jitted functions by address where numba allows it."""

from typing import TypeVar

Fields = TypeVar("Fields")


def by_reference(fields: Fields) -> Fields:
    """The same fields, for as long as the calling function runs."""
    return fields
