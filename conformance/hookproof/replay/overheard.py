"""Find the secrets that only a transcript holds: in commands, prompts, written files and hooks' output."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hookproof.claude.transcripts.lines import Line
from hookproof.project.secrets import credentials_in, is_env_file, is_secret
from hookproof.util import masking

_HINT = re.compile(r"secret|token|pass|pw|credential|key|auth|bearer|cookie|sig|://[^\s/]*@| -u|--user")
_REACH = 400  # characters on each side of a hint
_SETTING = re.compile(
    r"""(?i)((?:secret|token|passw(?:or)?d|passphrase|key))\W?(?: *[:=] *| is )["'`]?([^\s"'`,;()<>{}$\\]+)"""
)
_ISSUED = re.compile(
    r"(?<![A-Za-z0-9])(?:(?:gh[pousr]_|github_pat_|glpat-|[sr]k[-_]|xox[a-z]-|npm_|pypi-|hf_|AIza|A[KS]IA)"
    r"[\w-]{16,200}|eyJ[\w-]{10,2000}\.[\w-]{10,4000}\.[\w-]{10,2000})",
    re.ASCII,
)
_RANDOM_RUN = re.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]{24,200}(?![A-Za-z0-9])")
_LONGEST_TYPED = 2000  # characters. In longer texts, random runs are mostly checksums and images
_ANY_KEY = re.compile(r"(?i)(?!.*(api|secret|access|private)).*key")
_NAME_IN_CODE = re.compile(r"[A-Za-z]*([._][A-Za-z]+)+")
_PRIVATE_KEY = re.compile(r"PRIVATE KEY-----((?:\s+[A-Za-z0-9+/=]{16,200})+)")
_ENV_LINE = re.compile(r"""^[\s\d→]{0,12}(?:export )?(\w+) ?= ?["']?([^"'\r\n]+)""", re.MULTILINE)
_ENV_NAME = re.compile(r"[\w.-]{0,60}\.env\b[\w.-]*")


class Overhearer:
    """A session is full of code, so a value counts only if it does not look like a name in a program."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._calls_on_env_files: set[str] = set()

    def __call__(self, line: Line) -> None:
        texts = [line.attachment.stderr, line.attachment.stdout]
        if line.type != "assistant":
            texts += [line.message.text, *_texts_in(line.content)]
        for block in line.message.blocks:
            given = list(_texts_in(block.input))
            texts += given
            if _names_an_env_file(given):
                self._calls_on_env_files.add(block.id)
                self._hide_variables(given)
            if block.tool_use_id in self._calls_on_env_files:
                self._hide_variables([block.result])
            elif block.is_error:
                texts.append(block.result)
        for text in filter(None, texts):
            for value in self._secrets_in(text):
                masking.hide_among_thousands(value)

    def _hide_variables(self, texts: list[str]) -> None:
        for name, value in (pair for text in texts for pair in _ENV_LINE.findall(text)):
            if is_secret(name, value.strip(), self._root):
                masking.hide_among_thousands(value.strip())

    def _secrets_in(self, text: str) -> Iterator[str]:
        yield from (token for token in _ISSUED.findall(text) if re.search("[0-9A-Z]", token))
        if len(text) <= _LONGEST_TYPED:
            yield from filter(_looks_random, _RANDOM_RUN.findall(text))
        for lines in _PRIVATE_KEY.findall(text):
            yield from lines.split()
        for passage in _passages_with_a_hint(text):
            named = [(name, value) for name, value in credentials_in(passage) if name]
            settings = [(name, value) for name, value in _SETTING.findall(passage) if _has_a_digit(value)]
            for name, value in named + settings:
                if _is_no_code(name, value) and is_secret(name, value, self._root):
                    yield value


def _texts_in(value: Any) -> Iterator[str]:
    pending = [value]
    while pending:
        value = pending.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            pending += value.values() if isinstance(value, dict) else value


def _names_an_env_file(texts: list[str]) -> bool:
    short = (text[:_REACH] for text in texts if ".env" in text)
    return any(
        is_env_file(name) for text in short for name in _ENV_NAME.findall(text) if name != "process.env"
    )


def _passages_with_a_hint(text: str) -> Iterator[str]:
    """Their lines, or as much of a long one as is within reach."""
    end = 0
    for hint in _HINT.finditer(text.lower()):
        if hint.start() >= end - _REACH // 2 and (hint.start() >= end or text[end : end + 1] != "\n"):
            earliest = max(0, hint.start() - _REACH)
            start = max(earliest, text.rfind("\n", earliest, hint.start()) + 1)
            passage = text[start : hint.end() + _REACH].partition("\n")[0]
            end = start + len(passage)
            yield passage


def _looks_random(run: str) -> bool:
    """Unlike a commit's hash, or a long name such as convertUtf8ToBase64String."""
    return run.lower() != run != run.upper() and len(re.findall("[0-9]+", run)) >= 3


def _has_a_digit(value: str) -> bool:
    return len(value) >= 8 and re.search("[0-9]", value) is not None


def _is_no_code(name: str, value: str) -> bool:
    """Unlike `key=len`, `SORT_KEY=name` and `token=self.token`."""
    if _has_a_digit(value):
        return True
    if _ANY_KEY.fullmatch(name):
        return name.isupper() and len(value) >= 8
    if name.isupper() or name.startswith("--"):
        return True
    is_a_word = value.isalpha() and (len(value) < 8 or value == name)
    return not (is_a_word or _NAME_IN_CODE.fullmatch(value))
