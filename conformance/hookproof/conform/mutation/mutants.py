"""A mutant is one of a hook's scripts with one break in it."""

import difflib
import json
import re
from collections.abc import Iterator

from msgspec import Struct

from hookproof.conform.mutation.breaks import Break
from hookproof.conform.mutation.languages.language_table import LanguageName, breaks_in
from hookproof.conform.mutation.unbroken import Witness
from hookproof.util.errors import HookproofError
from hookproof.util.masking import masked

_EXEMPTION = re.compile(rb"(#|//)\s*hookproof:\s*no-mutants")


class HookCode(Struct, frozen=True, kw_only=True, eq=False):
    """A file of code, or a command that stands as a string in a file of settings."""

    file: str  # as it is reported
    place: str  # in a workspace
    content: bytes  # of the whole file
    is_executable: bool = False
    language: LanguageName
    witnesses: list[Witness]  # the cases that reach it
    sent: frozenset[str] | None = None  # as in `Givens`
    relocated: dict[str, str] = {}  # real folders that it may spell out, and their names in a workspace
    command: bytes | None = None
    span: tuple[int, int] = (0, 0)  # of the command's string

    @property
    def code(self) -> bytes:
        return self.content if self.command is None else self.command

    def content_with(self, code: bytes) -> bytes:
        if self.command is None:
            return code
        string = json.dumps(code.decode(errors="replace"), ensure_ascii=False)  # which is YAML too
        return self.content[: self.span[0]] + string.encode() + self.content[self.span[1] :]


class Unbreakable(Struct, frozen=True):
    """A script of the hook that gets no mutants."""

    file: str
    why: str = "it is not shell, Python or JavaScript"


class Mutant(Struct, frozen=True):
    script: HookCode
    broken: Break

    @property
    def content(self) -> bytes:
        return self.script.content_with(self.broken.applied(self.script.code))

    @property
    def line(self) -> int:
        offset = self.broken.at if self.script.command is None else self.script.span[0]
        return self.script.content.count(b"\n", 0, offset) + 1

    @property
    def is_exempt(self) -> bool:
        """Its author has said that no case can tell."""
        code, at = self.script.code, self.broken.at
        return bool(_EXEMPTION.search(code[code.rfind(b"\n", 0, at) + 1 :].partition(b"\n")[0]))

    @property
    def diff(self) -> list[str]:
        """The lines that go and those that come, each with its sign. Of a command, as its shell gets them."""
        before, after = self.script.code, self.broken.applied(self.script.code)
        lines = list(difflib.unified_diff(_masked_lines(before), _masked_lines(after), n=0))[2:]
        return [line for line in lines if not line.startswith("@@")]


def mutants_of(script: HookCode) -> Iterator[Mutant]:
    whole = _masked_lines(script.code)
    try:
        for one in breaks_in(script.code, script.language, script.sent):
            if not _cuts_a_secret(script.code, whole, one):
                yield Mutant(script, one)
    except RecursionError:
        raise HookproofError(f"{script.file}: the code is nested too deeply") from None


def _masked_lines(code: bytes) -> list[str]:
    return masked(code.decode(errors="replace")).splitlines()


def _cuts_a_secret(code: bytes, whole: list[str], one: Break) -> bool:
    """What is left of it could not be masked."""
    cuts = [cut for splice in one.splices for cut in (splice.start, splice.end)]
    for cut in cuts:
        halves = [masked(half.decode(errors="replace")) for half in (code[:cut], code[cut:])]
        if "".join(halves).splitlines() != whole:
            return True
    return False
