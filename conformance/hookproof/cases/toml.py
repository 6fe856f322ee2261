"""Read TOML into typed tables, with errors that give file, line and cause."""

import re
import tomllib
from typing import Any, TypeVar

import msgspec

from hookproof.util.depth_limit import MOST_LEVELS, is_too_deep
from hookproof.util.errors import HookproofError
from hookproof.util.files import decode

T = TypeVar("T")


class Document:
    def __init__(self, data: bytes, origin: str) -> None:
        self.origin, self.text = origin, decode(data, origin)
        try:
            self.table: dict[str, Any] = tomllib.loads(self.text)
            if is_too_deep(self.table):
                raise RecursionError
        except RecursionError:
            raise HookproofError(f"{origin}: nested too deeply: the limit is {MOST_LEVELS} levels") from None
        except ValueError as error:
            line = re.search(r"at line (\d+)", str(error))
            last = self.text.count("\n") + 1
            raise HookproofError(f"{origin}:{line[1] if line else last}: not valid TOML: {error}") from None

    def convert(self, value: object, kind: type[T], after: int = 0) -> T:
        """`after` is where in the text to start looking for a faulty key."""
        try:
            return msgspec.convert(value, kind)
        except msgspec.ValidationError as error:
            cause, _, path = str(error).partition(" - at `$")
        keys = re.findall(r"\.(\w+)", path)
        if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", cause, re.DOTALL):
            raise self.error(f"unknown key `{unknown[1]}`", unknown[1], after)
        cause = cause.replace("Object missing required field", "missing key").replace("`object`", "`table`")
        if keys and (wrong := re.fullmatch(r"Invalid enum value (.*)", cause, re.DOTALL)):
            from hookproof.cases.allowed_words import words_for

            cause = f"it cannot be {wrong[1]}; its words are {', '.join(words_for(keys[-1], kind))}"
        if keys:
            raise self.error(f"`{keys[-1]}`: {cause}", keys[-1], after)
        raise self.error(cause, after=after)

    def error(self, cause: str, word: str = "", after: int = 0) -> HookproofError:
        mention = re.compile(rf"^[^#\n]*?(?<![\w-]){re.escape(word)}[\"']?\s*([=.\],}}]|$)", re.MULTILINE)
        found = (mention.search(self.text, after) or mention.search(self.text)) if word else None
        line = self.text.count("\n", 0, found.start() if found else after) + 1
        return HookproofError(f"{self.origin}:{line}: {cause}")
