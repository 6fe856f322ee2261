"""The two data files. Each explains its keys."""

import re
from functools import cache
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

T = TypeVar("T")


class KnownProgram(Struct, frozen=True, forbid_unknown_fields=True):
    options: list[str] = []
    names: list[str] = []
    same: list[list[str]] = []
    switches: str = ""
    extra: str | None = None
    any_case: bool = False
    targets: bool = False
    harmless: list[str] = []
    mild: str | None = None
    runs: list[str] = []


class Alike(Struct, frozen=True, forbid_unknown_fields=True):
    like: str
    control: str
    harmless: list[str]


class CommonCalls(Struct, frozen=True, forbid_unknown_fields=True):
    placeholders: str
    suffixes: str
    valued_flags: list[str]
    staples: list[str]
    commands: list[str]
    statements: list[str]
    approved: list[str]
    paths: list[str]
    contents: list[str]
    commands_alike: list[Alike]
    paths_alike: list[Alike]
    contents_alike: list[Alike]


@cache
def common_calls() -> CommonCalls:
    return _load("calls.toml", CommonCalls)


def program_of(words: list[str]) -> KnownProgram:
    """What is known of the program, and of its subcommand if that follows."""
    name = words[0].rpartition("/")[2]
    general = _programs().get(name, KnownProgram())
    special = _programs().get(" ".join([name, *words[1:2]]), general)
    if special is general:
        return general
    return msgspec.structs.replace(
        general,
        same=[*general.same, *special.same],
        switches=general.switches + special.switches,
        extra=special.extra or general.extra,
        targets=general.targets or special.targets,
        harmless=[*special.harmless, *general.harmless],
        mild=special.mild or general.mild,
    )


def named_in(names: set[str], texts: list[str]) -> list[str]:
    """The common commands or paths whose telling words are all among these names."""
    return [text for text in texts if _telling_words(text) and _telling_words(text) <= names]


@cache
def _telling_words(text: str) -> frozenset[str]:
    program = program_of(text.split())
    words = [shortest(word, program) for word in text.split()]
    long_words = " ".join(word for word in words if not re.fullmatch(r"-\w{1,3}", word))
    return frozenset(re.findall("[a-z0-9]+", long_words.lower())) - set(common_calls().placeholders.split())


def shortest(word: str, program: KnownProgram) -> str:
    """`-f` for `--force`. A word that is no flag stays."""
    flags = [one for group in program.same if word in group for one in group if one.startswith("-")]
    return min(flags, key=len) if word.startswith("-") and flags else word


@cache
def known_programs() -> frozenset[str]:
    calls = common_calls()
    return frozenset(text.split()[0] for text in (*_programs(), *calls.commands, *calls.approved))


@cache
def _programs() -> dict[str, KnownProgram]:
    return _load("programs.toml", dict[str, KnownProgram])


def _load(name: str, kind: type[T]) -> T:
    return msgspec.toml.decode(Path(__file__).with_name(name).read_bytes(), type=kind)
