"""Building blocks for a schema of nested records."""

from collections.abc import Callable
from typing import Any, NamedTuple

from .archive import Record, pick


class Codec(NamedTuple):
    """From an object to what a file keeps of it, and back."""

    encode: Callable[[Any], Any]
    decode: Callable[..., Any]


def record_of(build: Callable[..., Any], *plain: str, **nested: Codec) -> Codec:
    """The named attributes, which `build` takes as keywords. The `plain` ones need no codec.

    Its `decode` passes further keywords on, for what is stored elsewhere.
    """

    def encode(value: Any) -> Record:
        inner = {name: codec.encode(getattr(value, name)) for name, codec in nested.items()}
        return pick(value, plain) | inner

    def decode(record: Record, **others: Any) -> Any:
        inner = {name: codec.decode(record[name]) for name, codec in nested.items()}
        return build(**pick(record, plain), **inner, **others)

    return Codec(encode, decode)


def optional(codec: Codec) -> Codec:
    return Codec(
        lambda value: None if value is None else codec.encode(value),
        lambda record: None if record is None else codec.decode(record),
    )


def list_of(codec: Codec) -> Codec:
    return Codec(
        lambda values: list(map(codec.encode, values)),
        lambda records: list(map(codec.decode, records)),
    )


def one_of(**kinds: tuple[type, Codec]) -> Codec:
    """An object of any of these classes. The record's "part" is the name of its kind."""
    names = {kind: name for name, (kind, _) in kinds.items()}

    def encode(value: Any) -> Record:
        name = names[type(value)]
        return {"part": name} | kinds[name][1].encode(value)

    return Codec(encode, lambda record: kinds[record["part"]][1].decode(record))
