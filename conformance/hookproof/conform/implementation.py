"""What is judged: the references, one script, or a folder with an `implementation.toml`."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from msgspec import Meta, Struct
from msgspec.structs import replace

from hookproof.cases.content import Table
from hookproof.cases.toml import Document
from hookproof.claude.itself import ClaudeCode
from hookproof.claude.protocol.settings import HOOKS_FOLDER
from hookproof.suites.suite import Suite, hook_suites, shipped_suite, suite_names
from hookproof.util.errors import HookproofError
from hookproof.util.files import MIB, read_bytes
from hookproof.util.paths import REFERENCE
from hookproof.util.shebang import read_shebang

REFERENCES = "the reference hooks"
MOST_BYTES = 128 * MIB
_BY_SUFFIX = {".py": "python3", ".js": "node", ".mjs": "node", ".cjs": "node", ".pl": "perl", ".sh": "sh"}
_STANDARD_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin")
_CLAIMS_COMMENT = re.compile(rb"^[ \t]*(?:#|//|--|;)+ *hookproof claims:([\w \t,-]*)", re.MULTILINE)
_PLAIN_NAME = re.compile(r"[\w./+-]+", re.ASCII)


class Hook(Struct, frozen=True):
    """How one suite's hook is started. Its files are installed below `.claude/hooks/`."""

    interpreter: tuple[str, ...]
    script: str
    arguments: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    # Flags that only make the interpreter start faster. The launch matrix leaves them out.
    tuning: tuple[str, ...] = ()
    claims: tuple[str, ...] = ()  # the optional parts of the spec that it is held to

    @property
    def path(self) -> str:
        return f"<root>/{HOOKS_FOLDER}/{self.script}"

    @property
    def command(self) -> list[str]:
        return [*self.interpreter, *self.tuning, self.path, *self.arguments]


class Implementation(Struct, frozen=True):
    name: str
    hooks: dict[str, Hook]  # by suite
    files: dict[str, bytes]
    executable: frozenset[str] = frozenset()
    known_failures: dict[str, str] = {}  # case id or glob: why
    is_shipped: bool = False


class SuiteEntry(Table, frozen=True):
    command: Annotated[list[str], Meta(min_length=1)]
    claims: list[str] | None = None  # left out: what a comment in the script says


class ImplementationFile(Table, frozen=True):
    suites: Annotated[dict[str, SuiteEntry], Meta(min_length=1)]
    format: Literal[1] = 1
    name: str | None = None
    files: list[str] = []
    known_failures: dict[str, str] = {}


def load_implementation(path: Path | None, suites: Sequence[Suite]) -> Implementation:
    """`suites` are the ones asked for; with none, the implementation says which it has."""
    wanted = [suite for suite in suites if not suite.judges_the_host]
    if path is None:
        return _references(wanted if suites else hook_suites())
    if suites and not wanted:
        raise HookproofError(f"{path}: the {suites[0].name} suite judges Claude Code, not an implementation")
    if path.is_dir() or path.name == "implementation.toml":
        return _described(path / "implementation.toml" if path.is_dir() else path, wanted)
    return _single_script(path, wanted)


def _references(suites: list[Suite]) -> Implementation:
    for suite in suites:
        if suite.folder and suite.manifest.script not in [one.manifest.script for one in hook_suites()]:
            raise HookproofError(f"{suite.argument} has no reference hook: name the implementation to judge")
    scripts = {suite.name: str(suite.manifest.script) for suite in suites}
    files = {script: read_bytes(REFERENCE / script) for script in scripts.values()}
    hooks = {
        name: Hook(("python3",), script, files=(script,), tuning=("-IS",), claims=_claims_in(files[script]))
        for name, script in scripts.items()
    }
    return Implementation(REFERENCES if suites else ClaudeCode.name, hooks, files, is_shipped=True)


def _single_script(path: Path, suites: list[Suite]) -> Implementation:
    source = read_bytes(path, MOST_BYTES)
    stem = path.stem.replace("-", "_")
    suites = suites or [suite for suite in hook_suites() if suite.manifest.script == f"{stem}.py"]
    if not suites:
        names = ", ".join(suite.name for suite in hook_suites())
        raise HookproofError(f"{path}: say which hook this is with --suite ({names}, or a folder)")
    name = path.name
    if not _PLAIN_NAME.fullmatch(name):  # the launch matrix also spells the name without quotes
        name = f"hook{path.suffix}" if path.suffix in _BY_SUFFIX else "hook"
    hook = Hook(_interpreter(path, source), name, files=(name,), claims=_claims_in(source))
    executable = frozenset() if hook.interpreter else frozenset([name])
    return Implementation(path.name, {suite.name: hook for suite in suites}, {name: source}, executable)


def _claims_in(source: bytes) -> tuple[str, ...]:
    """A comment such as `# hookproof claims: gate` travels with every copy of the script."""
    names = b" ".join(_CLAIMS_COMMENT.findall(source)).decode()
    return tuple(names.replace(",", " ").split())


def _interpreter(path: Path, source: bytes) -> tuple[str, ...]:
    words = read_shebang(source)
    if words:
        folder, name = os.path.split(words[0])
        # The cell decides what `python3` and `sh` are, and images differ in where programs live.
        if re.fullmatch(r"python[\d.]*", name):
            return ("python3", *words[1:])
        return (name if folder in _STANDARD_FOLDERS else words[0], *words[1:])
    if path.suffix in _BY_SUFFIX:
        return (_BY_SUFFIX[path.suffix],)
    if os.access(path, os.X_OK) and _is_compiled(source):
        return ()
    raise HookproofError(f"{path}: cannot tell how to run it: no #! line, and none of {' '.join(_BY_SUFFIX)}")


def _is_compiled(source: bytes) -> bool:
    return b"\0" in source[:1024] and not source.startswith(b"#!")


def _described(path: Path, suites: list[Suite]) -> Implementation:
    document = Document(read_bytes(path), str(path))
    described = document.convert(document.table, ImplementationFile)
    folder = path.parent
    chosen = _chosen(document, list(described.suites), suites)
    shared = [file for entry in described.files for file in _files_below(document, folder, entry)]
    hooks = {name: _hook(document, folder, described.suites[name], shared) for name in chosen}
    for suite in suites or map(shipped_suite, chosen):
        for claim in described.suites[suite.name].claims or []:
            if claim not in suite.claims:
                known = ", ".join(suite.claims) or "none"
                raise document.error(f"the {suite.name} suite has no claim `{claim}`; it has {known}", claim)
    names = sorted({file for hook in hooks.values() for file in hook.files})
    if sum((folder / name).stat().st_size for name in names) > MOST_BYTES:
        raise document.error(f"the files come to more than {MOST_BYTES // MIB} MiB", "files")
    started = {hook.script for hook in hooks.values() if not hook.interpreter}
    implementation = Implementation(
        described.name or next(iter(hooks.values())).script,
        hooks,
        {name: read_bytes(folder / name, MOST_BYTES) for name in names},
        frozenset(name for name in names if name in started or (folder / name).stat().st_mode & 0o100),
        _known_failures(described, chosen),
    )
    return _out_of_the_build_folder(implementation)


def _out_of_the_build_folder(built: Implementation) -> Implementation:
    """A compiler chose `target/release/`, but a spec has the program in `.claude/hooks/` itself.

    Its files move with it. If one lies elsewhere, all stay, since the program may know the way there.
    """
    places: dict[str, str] = {}
    for hook in built.hooks.values():
        folder = PurePosixPath(hook.script).parent
        is_compiled = not hook.interpreter and _is_compiled(built.files[hook.script])
        moves = is_compiled and all(PurePosixPath(name).is_relative_to(folder) for name in hook.files)
        for name in hook.files:
            place = str(PurePosixPath(name).relative_to(folder)) if moves else name
            if places.setdefault(name, place) != place:
                return built
    if len(set(places.values())) < len(places):
        return built
    hooks = {
        suite: replace(hook, script=places[hook.script], files=tuple(places[name] for name in hook.files))
        for suite, hook in built.hooks.items()
    }
    return replace(
        built,
        hooks=hooks,
        files={places[name]: data for name, data in built.files.items()},
        executable=frozenset(places[name] for name in built.executable),
    )


def layout_hint(hook: Hook) -> str | None:
    """For a hook that failed, if where it was installed may be why."""
    if "/" not in hook.script:
        return None
    if hook.interpreter:
        advice = "Put implementation.toml beside it, or have it look upwards for `.claude`"
    else:
        advice = "A compiled program moves there if `files` names nothing outside the program's own folder"
    return (
        f"the hook was installed as {HOOKS_FOLDER}/{hook.script}. If it finds the project from its own "
        f"place, it may expect to stand in {HOOKS_FOLDER}/ itself. {advice}"
    )


def _chosen(document: Document, described: list[str], asked: list[Suite]) -> list[str]:
    for suite in asked:
        if suite.name not in described:
            raise document.error(f"there is no [suites.{suite.name}], only {', '.join(described)}")
    if asked:
        return [suite.name for suite in asked]
    shipped = [suite.name for suite in hook_suites()]
    for name in described:
        if name not in shipped:
            advice = "For one of your own, give its folder with --suite"
            raise document.error(
                f"no suite is named `{name}`; there are {', '.join(shipped)}. {advice}", name
            )
    return described


def _known_failures(described: ImplementationFile, chosen: list[str]) -> dict[str, str]:
    """Those of a user's suite that is not loaded cannot be checked, so they are left out."""
    not_loaded = described.suites.keys() - {*chosen, *suite_names()}
    return {
        pattern: why
        for pattern, why in described.known_failures.items()
        if pattern.partition("/")[0] not in not_loaded
    }


def _files_below(document: Document, folder: Path, entry: str) -> Iterator[str]:
    path = folder / entry
    if not _is_inside(entry) or not os.path.exists(path):
        raise document.error(f"`{entry}` is no file or folder below {folder}", entry)
    files = sorted(path.rglob("*")) if path.is_dir() else [path]
    for file in files:
        if file.is_file() and not {"__pycache__", ".git"} & set(file.relative_to(folder).parts):
            yield file.relative_to(folder).as_posix()


def _is_inside(name: str) -> bool:
    return not name.startswith("/") and ".." not in PurePosixPath(name).parts


def _hook(document: Document, folder: Path, entry: SuiteEntry, shared: list[str]) -> Hook:
    """The first word that names a file is the script."""
    command = entry.command
    for index, word in enumerate(command):
        if _is_inside(word) and os.path.isfile(folder / word):
            if not _PLAIN_NAME.fullmatch(word):
                raise document.error(
                    f"`{word}`: the launch matrix needs a name without spaces or quotes", word
                )
            script = os.path.normpath(word)
            files = tuple(dict.fromkeys([script, *shared]))
            hook = Hook(tuple(command[:index]), script, tuple(command[index + 1 :]), files)
            if entry.claims is None:
                return replace(hook, claims=_claims_in(read_bytes(folder / script, MOST_BYTES)))
            return replace(hook, claims=tuple(entry.claims))
    cause = f"no word of the command {command} names a file in {folder}; a compiled port must be built first"
    raise document.error(cause, "command")
