"""The files of a bundle as JSON and as folders. One that cannot be read makes the bundle damaged."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec

from hookproof.evidence.bag import DamagedError, digest

T = TypeVar("T")
Files = Mapping[str, bytes]


def within(folder: str, files: Mapping[str, T]) -> dict[str, T]:
    return {folder + name: data for name, data in files.items()}


def below(folder: str, files: Files) -> dict[str, bytes]:
    return {name.removeprefix(folder): data for name, data in files.items() if name.startswith(folder)}


def digests(files: Files) -> dict[str, str]:
    return {name: digest(files[name]) for name in sorted(files)}


def pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def lines(values: Iterable[object]) -> bytes:
    return msgspec.json.Encoder().encode_lines(values)


def decoded(files: Files, name: str, kind: type[T]) -> T:
    values: list[T] = decoded_lines(files, name, kind)
    if len(values) != 1:
        raise DamagedError(f"{name} is not one JSON value")
    return values[0]


def decoded_lines(files: Files, name: str, kind: Any) -> list[Any]:
    if name not in files:
        raise DamagedError(f"{name} is missing")
    try:
        return msgspec.json.Decoder(kind).decode_lines(files[name])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise DamagedError(f"{name} cannot be read: {error}") from None
