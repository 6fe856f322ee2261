"""The handler that a trial is aimed at, and what is known of it before any launch."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.check.checker import CheckedHandler
from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.limits import stop_cap
from hookproof.executor import tree
from hookproof.project.project import Project
from hookproof.project.secrets import is_env_file
from hookproof.trials.mending import Mended

_FILE_NAME = re.compile(r"[\w./-]*\w")
_RELATIVE_IMPORT = re.compile(r"""\bfrom ["'](\.\.?/[\w./-]+)["']""")
_DATA_SUFFIXES = (".txt", ".list", ".conf", ".cfg", ".ini", ".json", ".yaml", ".yml", ".toml", ".tsv", ".csv")
_SCRIPT_SUFFIXES = (".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php")
_NOT_FOR_THE_PROCESS = ("if", "statusMessage", "once")
_MOST_DATA_FILES = 20
_LARGEST_SCRIPT = 200_000  # bytes that are read
_LARGEST_DATA_FILE = 8000
_LONG = 12_000  # characters, or about 300 lines


class Target(Struct, frozen=True, eq=False, kw_only=True):
    id: str  # of its result, such as trial/Stop/1
    project: Project
    handler: Handler  # as it is tried, with its mechanical faults mended
    declared: Handler  # as the project has it
    mended_files: frozenset[Path]
    mended_rules: frozenset[str]
    scripts: list[Path]
    file: str  # that declares it, as findings name it
    source: str  # its command and scripts
    data: list[str]  # the text of the lists and settings that the source names
    arguments: list[str]  # that its command gives to its script
    static_findings: list[Finding]
    case_steps: list[Step]  # of the user's own cases
    stop_cap: int | None

    @property
    def is_long(self) -> bool:
        """Then it has too many strings to try each, unless it shows an interest."""
        return len(self.source) > _LONG

    @property
    def process(self) -> tuple[object, ...]:
        """Handlers that differ only in what reaches them start the same one."""
        handler = self.handler
        keys = {key: value for key, value in handler.keys.items() if key not in _NOT_FOR_THE_PROCESS}
        return self.project, handler.event, handler.file, repr(keys), self.mended_files

    def error(self, rule: Rule, text: str) -> Finding:
        """The text goes on from "The PreToolUse handler"."""
        handler = self.declared
        message = f"The {handler.event} handler {text}."
        return Finding(rule, "error", self.file, handler.line, message, handler=handler)

    def warning(self, rule: Rule, text: str) -> Finding:
        return softened(self.error(rule, text))

    def __repr__(self) -> str:
        return f"Target({self.id!r})"

    def unmended(self) -> "Target":
        return replace(self, handler=self.declared, mended_files=frozenset(), mended_rules=frozenset())

    def place_of(self, file: Path) -> str:
        """A file of its project or plugin, as a workspace and a trace name it."""
        return self.project.place_of(file)

    def real_path(self, place: str) -> Path | None:
        """The user's own file, for a name such as `<root>/guard.sh`."""
        top, _, rest = place.partition("/")
        return self.project.folder / rest if top == self.project.top else None

    def has_static_finding(self, rule: Rule) -> bool:
        return any(finding.rule == rule for finding in self.static_findings)


def softened(finding: Finding, is_uncertain: bool = True) -> Finding:
    """A warning, where the hook may be right after all."""
    return replace(finding, severity="warning") if is_uncertain else finding


def target_for(
    name: str, top: Project, project: Project, checked: CheckedHandler, mended: Mended, cases: list[Step]
) -> Target:
    """`top` is the folder under test. It is not the handler's project if it is a marketplace."""
    handler = mended.handler
    named = list(files_named_by(handler, project.folder))
    # `check` cannot follow a launcher into the script that it is given, which holds the hook's own words.
    given = [file for file in scripts_named_by(handler, project.folder) if file not in mended.scripts]
    scripts = [*given, *mended.scripts] if mended.scripts else named
    scripts += [file for file in _imported_by(scripts) if file not in scripts]
    texts = [tree.read(str(script), _LARGEST_SCRIPT) for script in scripts]
    source = "\n".join([handler.name, *filter(None, texts)])
    data = [tree.read(str(file), _LARGEST_DATA_FILE) for file in _data_files(source, project.folder, scripts)]
    return Target(
        id=name,
        project=project,
        handler=handler,
        declared=checked.handler,
        mended_files=mended.files,
        mended_rules=mended.rules,
        scripts=scripts,
        file=top.shown(handler.file),
        source=source,
        data=list(filter(None, data)),
        arguments=_arguments(handler) if scripts else [],
        static_findings=checked.findings,
        case_steps=cases if project is top else [],
        stop_cap=stop_cap(checked.environment),
    )


def files_named_by(handler: Handler, folder: Path) -> Iterator[Path]:
    """For a script in a language that `check` does not read."""
    command = re.sub(r"CLAUDE_\w+", "", handler.name)
    for word in re.findall(r"[\w./-]+", command):
        path = folder / word.removeprefix(str(folder)).lstrip("/")
        if os.path.isfile(path):
            yield path


def scripts_named_by(handler: Handler, folder: Path) -> list[Path]:
    named = files_named_by(handler, folder)
    return [file for file in named if file.suffix in _SCRIPT_SUFFIXES and file.parent.name != "bin"]


def _imported_by(scripts: list[Path]) -> list[Path]:
    """For TypeScript, which `check` does not read."""
    found = []
    for script in (script for script in scripts if script.suffix in (".ts", ".mts")):
        for name in _RELATIVE_IMPORT.findall(tree.read(str(script), _LARGEST_SCRIPT) or ""):
            stem = os.path.normpath(script.parent / name.removesuffix(".js"))
            found += [Path(file) for file in (stem, f"{stem}.ts", f"{stem}/index.ts") if os.path.isfile(file)]
    return list(dict.fromkeys(found))


def _data_files(source: str, root: Path, scripts: list[Path]) -> list[Path]:
    """The lists and settings that the source names. Beside the hooks, a file with any name may be one."""
    own_folders = {root / ".claude", *(script.parent for script in scripts)} - {root}
    found = []
    words = _FILE_NAME.findall(re.sub(r"\$\{?\w+", "", source))
    names = list(dict.fromkeys(word.lstrip("/") for word in words))
    named_folders = [root / name for name in names if os.path.isdir(root / name)]
    for name in names:
        is_data = name.endswith(_DATA_SUFFIXES)
        folders = [root, *sorted(own_folders)]
        if is_data:
            folders += named_folders
        for folder in folders:
            file = folder / name
            may_be_data = (is_data or file.parent in own_folders) and not is_env_file(file.name)
            if may_be_data and os.path.isfile(file) and file not in scripts:
                found.append(file)
    return list(dict.fromkeys(found))[:_MOST_DATA_FILES]


def _arguments(handler: Handler) -> list[str]:
    first_command = re.split("[|;&]", handler.name)[0]
    return [word for word in first_command.split()[1:] if re.fullmatch(r"[\w.*][\w./*-]*", word)]
