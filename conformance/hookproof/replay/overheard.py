"""Find the secrets that only a transcript holds: in commands, prompts, written files and hooks' output."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookproof.claude.protocol.schema import Object
from hookproof.claude.transcripts.lines import Line
from hookproof.project.secrets import credentials_in, is_env_file, is_secret
from hookproof.project.typed_passwords import typed_passwords
from hookproof.util import masking

# Each pattern starts with plain text, which makes it many times faster than one with alternatives.
_NAMES = ("secret", "token", "password", "passwd", "pass", "passphrase", "pwd", "credentials", "key", "auth")
_HINTS = [
    *(re.compile(rf"""{name}(?:\\?["']? ?[:=]| is )""") for name in (*_NAMES, "authorization", "cookie")),
    re.compile(rf"--[\w-]{{0,40}}(?:{'|'.join(_NAMES)}|user)[ =]"),
    *map(re.compile, ("bearer ", r"://[^\s/@]{1,200}@", " -u ")),
]
_PREFIXES = ("gh[pousr]_", "github_pat_", "glpat-", "sk[-_]", "rk_", "xox[a-z]-", "npm_", "pypi-", "hf_")
_ISSUED = [
    *(re.compile(rf"{prefix}[\w-]{{16,200}}", re.ASCII) for prefix in (*_PREFIXES, "AIza", "A[KS]IA")),
    re.compile(r"eyJ[\w-]{10,2000}\.[\w-]{10,4000}\.[\w-]{10,2000}", re.ASCII),
]
_SETTING = re.compile(
    r"""(?i)(secret|token|passw(?:or)?d|passphrase|key)\W?(?: *[:=] *| is )["'`]?([^\s"'`,;()<>{}$\\\[\]]+)"""
)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----((?:\s+[A-Za-z0-9+/=]{16,200})+)")
_RANDOM_RUN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{24,200}(?![A-Za-z0-9])")
_ENV_LINE = re.compile(r"""^(?: *\d+[\t→:])?(?:export )?(\w+)=["']?([^"'\r\n]+)""", re.MULTILINE)
_ANY_KEY = re.compile(r"(?i)(?!.*(api|secret|access|private)).*key")
_CODE = re.compile(r"[A-Za-z]*([._]+[A-Za-z]+)+\W*|.*[\[\]{},].*")
_REACH = 400  # characters, at least, on each side of a hint
_LONGEST_TYPED = 2000  # characters. In longer texts, random runs are mostly checksums and images


class Overhearer:
    """A session is full of code, so a value counts only if it does not look like part of a program."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._calls_on_env_files: set[str] = set()

    def __call__(self, line: Line) -> None:
        texts = [line.attachment.stderr, line.attachment.stdout]
        if line.type != "assistant":
            texts += [line.message.text, *_texts_in(line.content)]
        of_env_files: list[str] = []
        for block in line.message.blocks:
            texts += _texts_in(block.input)
            if _names_an_env_file(block.tool_input):
                self._calls_on_env_files.add(block.id)
                of_env_files += _texts_in(block.input)
            if block.tool_use_id in self._calls_on_env_files:
                of_env_files.append(block.result)
            elif block.is_error:
                texts.append(block.result)
        for text in of_env_files:
            self._hide(_ENV_LINE.findall(text))
        for text in filter(None, texts):
            self._hide([("token", token) for token in _tokens_in(text)])
            self._hide([("password", password) for password in typed_passwords(text)])
            self._hide([pair for pair in _named_values_in(text) if _is_no_code(*pair)])

    def _hide(self, named: list[tuple[str, str]]) -> None:
        for name, value in named:
            if is_secret(name, value.strip(), self._root):
                masking.hide_among_thousands(value.strip())


def _texts_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value


def _names_an_env_file(given: Object) -> bool:
    named = " ".join(str(given[key])[:_REACH] for key in ("file_path", "path", "command") if key in given)
    words = re.findall(r"[\w./-]+", named) if ".env" in named else []
    return any(is_env_file(os.path.basename(word)) for word in words if not word.startswith("process.env"))


def _tokens_in(text: str) -> Iterator[str]:
    for found in (found for pattern in _ISSUED for found in pattern.finditer(text)):
        starts_a_word = not text[found.start() - 1 : found.start()].isalnum()
        if starts_a_word and re.search("[0-9A-Z]", found[0]):
            yield found[0]
    for lines in _PRIVATE_KEY.findall(text):
        yield from lines.split()
    if len(text) <= _LONGEST_TYPED:
        yield from filter(_looks_random, _RANDOM_RUN.findall(text))


def _looks_random(run: str) -> bool:
    """Unlike a commit's hash, or a long name such as convertUtf8ToBase64String."""
    return run.lower() != run != run.upper() and len(re.findall("[0-9]+", run)) >= 3


def _named_values_in(text: str) -> Iterator[tuple[str, str]]:
    lowered = text.lower() if text.isascii() else text.encode("ascii", "replace").decode().lower()
    hints = [found.start() for pattern in _HINTS for found in pattern.finditer(lowered)]
    for passage in {_around(text, hint) for hint in hints}:
        yield from ((name, value) for name, value in credentials_in(passage) if name)
        yield from ((name, value) for name, value in _SETTING.findall(passage) if _has_a_digit(value))


def _around(text: str, place: int) -> str:
    """Its line, or a stretch of a long one, which is the same for hints that stand close together."""
    block = place - place % _REACH
    before = text[max(0, block - _REACH) : place].rpartition("\n")[2]
    return before + text[place : block + 2 * _REACH].partition("\n")[0]


def _has_a_digit(value: str) -> bool:
    return len(value) >= 8 and re.search("[0-9]", value) is not None


def _is_no_code(name: str, value: str) -> bool:
    """Unlike `key=len`, `SORT_KEY=name` and `token=self.token`."""
    if _ANY_KEY.fullmatch(name):
        return _has_a_digit(value) or (name.isupper() and len(value) >= 8)
    if name.isupper() or name.startswith("--") or _has_a_digit(value):
        return True
    is_a_word = value.isalpha() and (len(value) < 8 or value == name)
    return not (is_a_word or _CODE.fullmatch(value))
