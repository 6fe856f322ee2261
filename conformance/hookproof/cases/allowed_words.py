"""The words that a key may hold, for the message about one that it may not."""

from collections.abc import Iterator

from msgspec import inspect


def words_for(key: str, kind: object) -> list[str]:
    """Of every field with this name, anywhere in the type."""
    structs = (one for one in _types_in(inspect.type_info(kind), set()) if type(one) is inspect.StructType)
    fields = [field for struct in structs for field in struct.fields if field.encode_name == key]
    words: list[str] = []
    for field in fields:
        for one in _types_in(field.type, set()):
            if isinstance(one, inspect.LiteralType):
                words += map(str, one.values)
    return list(dict.fromkeys(words))


def _types_in(outer: inspect.Type, seen: set[int]) -> Iterator[inspect.Type]:
    if id(outer) in seen:
        return
    seen.add(id(outer))
    yield outer
    for inner in _parts_of(outer):
        yield from _types_in(inner, seen)


def _parts_of(outer: inspect.Type) -> list[inspect.Type]:
    match outer:
        case inspect.StructType():
            return [field.type for field in outer.fields]
        case inspect.UnionType():
            return list(outer.types)
        case inspect.DictType():
            return [outer.value_type]
        case inspect.CollectionType():
            return [outer.item_type]
    return []
