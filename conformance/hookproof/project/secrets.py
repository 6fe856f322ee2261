"""Find the secrets of a project: in its settings, its `.env` files and its handlers' command lines."""

import io
import os
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

from hookproof.check.layout import Folder, load_folder
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.local_files import read_local
from hookproof.claude.protocol.schema import as_text, parse_json
from hookproof.claude.protocol.sources import Source
from hookproof.project.typed_passwords import typed_passwords
from hookproof.util import masking
from hookproof.util.errors import HookproofError
from hookproof.util.lazy_pattern import lazy_pattern

Named = tuple[str, str]  # a name and its value

_SECRET_WORD = (
    r"(?:secret|token|passw(?:or)?d|passphrase|credentials?|apikey|authorization"
    r"|(?<![a-z])(?:key|pass|pwd?|pin|auth|salt|cookie|signature|sig))"
)
_SAYS_SECRET = lazy_pattern(rf"{_SECRET_WORD}(?![a-z])", re.IGNORECASE)
_ENDS_IN_SECRET = lazy_pattern(rf"{_SECRET_WORD}$", re.IGNORECASE)
_PLAIN_WORD = lazy_pattern(r"[A-Za-z][a-z]{,19}|[A-Z]{,20}")
_NUMBER = lazy_pattern(r"[-+]?[0-9]+(\.[0-9]+)?")
_SWITCHES = ("true", "false", "null", "none")
_VARIABLE = lazy_pattern(r"\$\{?\w+\}?")
_ENV_FILE = lazy_pattern(r"\.env.*|.+\.env")
_EXAMPLE = lazy_pattern(r"example|sample|template|\.(dist|tmpl|tpl)$", re.IGNORECASE)
_NOT_THE_USERS = {".git", "node_modules", "site-packages", "__pycache__"}

# One word of a shell, with no expansion in it.
_VALUE = r"""(?=[\w'"\\])((?:'[^']*'|"[^"$`]*"|\\.|[^\s'"`$;&|<>()\\])+)"""
_ASSIGNMENT = lazy_pattern(rf"(?<![\w-])([\w-]+)(?:=|:-|:=)(?={_VALUE})")  # one may hold another
_OPTION = lazy_pattern(rf"(?<!\S)(--[\w-]+) +{_VALUE}")
_HEADER = lazy_pattern(r"""(?:-H|--header)[ =]*["']?([\w-]+): *(?:\w+ )?([^\s'"$]+)""")
_JSON_MEMBER = lazy_pattern(r'"([\w-]+)\\?": *\\?"([^"\\$]+)')
_WORD_BUT_NO_FILE = lazy_pattern(r"(?<![\w-])[\w-]++(?!\.\w{1,4}\b)")
_PASSWORDS = (
    lazy_pattern(r"://[^\s/:@]*:([^\s/]+)@"),
    lazy_pattern(r"""(?<!\S)(?:-u|--user)[ =]*["']?[^\s:'"]*:([^\s'"]+)"""),
    lazy_pattern(r"\bBearer +([\w.~+/=-]+)"),
)


def hide_secrets(folder: Path, *, user: bool = False, in_subfolders: bool = True) -> None:
    """From now on no output of this process shows them. Subfolders matter only where hooks are run."""
    if not folder.is_dir():
        return
    root = folder.resolve()
    loaded = load_folder(root, user)
    config = loaded.config
    found = [pair for source, _ in config.settings for pair in _settings_env(source)]
    found += [pair for file in _env_files(root, in_subfolders) for pair in _variables_in(file)]
    found += [pair for file in _users_env_files(loaded) for pair in _variables_in(file)]
    found += [pair for _, value in found for pair in _parts_of(value)]
    found += [pair for handler in config.handlers for pair in _of_handler(handler)]
    masking.hide(value.strip() for name, value in found if is_secret(name, value.strip(), root))


def is_env_file(name: str) -> bool:
    return bool(_ENV_FILE.fullmatch(name)) and not _EXAMPLE.search(name)


def is_secret(name: str, value: str, root: Path) -> bool:
    if len(value) < 4 or value.lower() in _SWITCHES or _VARIABLE.fullmatch(value):
        return False
    if _NUMBER.fullmatch(value):  # TOKEN_LIFETIME=3600 is none
        return bool(_ENDS_IN_SECRET.search(name))
    if _SAYS_SECRET.search(name):
        return not ("/" in value and os.path.exists(root / value))
    return len(value) >= 8 and not _PLAIN_WORD.fullmatch(value) and not _is_a_path(value, root)


def _is_a_path(value: str, root: Path) -> bool:
    """Of something that exists, or that a hook may yet make in a folder of the project."""
    if value in root.parts or os.path.exists(root / value):
        return True
    if masking.tokens_in(value.removeprefix(str(root))):
        return False
    first_folder = value.partition("/")[0]
    if "CLAUDE_PROJECT_DIR" in first_folder or value.startswith(f"{root}/"):
        return True
    return bool(first_folder) and os.path.isdir(root / first_folder)


def _settings_env(source: Source) -> Iterator[Named]:
    """And plugins' options. From the text, so that a broken file and a repeated key count too."""
    if '"env"' not in source.text and '"pluginConfigs"' not in source.text:
        return
    for path, span in source.json_values:
        if (*path[:1], len(path)) in (("env", 2), ("pluginConfigs", 4)):
            with suppress(ValueError):
                yield str(path[-1]), as_text(parse_json(source.text[span.start : span.end]))


def _env_files(root: Path, in_subfolders: bool) -> Iterator[str]:
    for top in (root, root / ".claude", *_rest_of_the_repository(root)):
        for folder, subfolders, names in os.walk(top):
            yield from (os.path.join(folder, name) for name in names if ".env" in name and is_env_file(name))
            if top != root or not in_subfolders:
                break
            subfolders[:] = set(subfolders) - _NOT_THE_USERS


def _users_env_files(folder: Folder) -> Iterator[str]:
    """Those beside the hooks that --user adds."""
    if (config := folder.places.config) is None:
        return
    plugins = [plugin.root for plugin in folder.config.enabled if plugin.root]
    for top in (config, str(folder.places.managed), *plugins):
        for place in (Path(top), Path(top, "hooks")):
            yield from (str(file) for file in place.glob("*.env*") if is_env_file(file.name))


def _rest_of_the_repository(root: Path) -> list[Path]:
    """The folders above a package in a monorepo."""
    folders = [root, *root.parents]
    for index, folder in enumerate(folders):
        if os.path.exists(folder / ".git"):
            return folders[1 : index + 1]
    return []


def _variables_in(file: str) -> Iterator[Named]:
    from dotenv.parser import parse_stream

    try:
        text = read_local(file) or ""
    except HookproofError:  # a file that we may not read, no hook can read either
        return
    for binding in parse_stream(io.StringIO(text.removeprefix("\ufeff"))):
        if binding.key and binding.value:
            yield binding.key, binding.value
        yield from credentials_in(binding.original.string)  # a shell may read the line otherwise


def _parts_of(value: str) -> Iterator[Named]:
    """What a hook may print without the rest: one line of a key, or the password of a URL."""
    yield from (("", line) for line in re.split(r"[\r\n]|\\n", value) if line != value)
    yield from credentials_in(value)


def _of_handler(handler: Handler) -> Iterator[Named]:
    yield from credentials_in(handler.name)
    yield from (("password", password) for password in typed_passwords(handler.name))
    headers = handler.keys.get("headers")
    if isinstance(headers, dict):
        for name, value in headers.items():
            yield from credentials_in(f"-H '{name}: {value}'")


def credentials_in(text: str) -> Iterator[Named]:
    for pattern in (_ASSIGNMENT, _OPTION, _HEADER, _JSON_MEMBER):
        for name, written in pattern.findall(text):
            if _ENDS_IN_SECRET.search(name):
                yield name, written.strip("'\"")
                with suppress(ValueError):
                    yield name, " ".join(shlex.split(written))
    for pattern in _PASSWORDS:
        for password in pattern.findall(text):
            yield "password", password
            yield "password", unquote(password)
    # A token with no name, such as the end of a webhook's address.
    yield from (("", word) for word in _WORD_BUT_NO_FILE.findall(text) if masking.tokens_in(word))
