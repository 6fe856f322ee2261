"""A project as `mutate` takes it: its own cases, and the scripts and commands of its hooks."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from hookproof.check.checker import CheckedHandler, survey
from hookproof.check.policy import Policy, PolicyFile
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.matchers import matches
from hookproof.claude.protocol.sources import COMPONENT_LAYERS
from hookproof.claude.protocol.tools import TOOLS
from hookproof.conform.mutation.givens import HOST_NAMES
from hookproof.conform.mutation.languages import language_table
from hookproof.conform.mutation.languages.language_table import LanguageName
from hookproof.conform.mutation.mutants import HookCode, Unbreakable
from hookproof.conform.mutation.unbroken import Witness
from hookproof.engine.plan import Plan, select
from hookproof.executor.places import is_within_any
from hookproof.project import CASES_FOLDER
from hookproof.project.extent import folders_around
from hookproof.project.own_cases import case_files, cases_in
from hookproof.project.project import Project
from hookproof.project.secrets import hide_secrets, is_env_file
from hookproof.util.errors import HookproofError
from hookproof.util.files import MIB, read_bytes
from hookproof.util.masking import spare

_SOMEBODY_ELSES = {"node_modules", "site-packages", ".venv"}


class BreakableProject:
    def __init__(self, path: Path, files: Sequence[Path], keyword: str | None) -> None:
        hide_secrets(path)
        self._project = project = Project(path)
        self._top = project.top
        self._throw_away = folders_around(project.folder)
        # A result names a handler with these put in the place of paths.
        folders = [*project.spellings, self._throw_away[0], "<repository>", self._top]
        self._folders = re.compile("|".join(map(re.escape, folders)))
        # A marketplace's plugins have cases of their own.
        checked = survey(path, Policy(path, PolicyFile(), [], strict=False)).checked
        self._checked = [one for one in checked if one.root.resolve() == project.folder]
        if not self._checked:
            raise HookproofError(f"{path}: there are no command hooks here that Claude Code loads")
        cases = [
            one for file in files or case_files(path) for one in cases_in(project, file, read_bytes(file))
        ]
        if not cases:
            raise HookproofError(
                f"{path}: there are no cases in {CASES_FOLDER}/; `hookproof test --init` writes the first"
            )
        self.plan = Plan(subject=project, cases=select(cases, keyword), keyword=keyword)
        spare(planned.id for planned in cases)

    def scripts(self, witnesses: list[Witness]) -> Iterator[HookCode | Unbreakable]:
        starters: dict[Path, list[Handler]] = {}
        for checked in self._checked:
            handler = checked.handler
            if handler.layer in COMPONENT_LAYERS and not self._running(handler, witnesses):
                yield Unbreakable(self._name(Path(handler.file)), "no case loads this skill or agent")
                continue
            yield from self._inline(handler, witnesses)
            for file in dict.fromkeys(self._files_of(checked, witnesses)):
                starters.setdefault(file, []).append(handler)
        for file, handlers in starters.items():
            if not (_SOMEBODY_ELSES.intersection(Path(self._name(file)).parts) or is_env_file(file.name)):
                yield self._script(file, handlers, witnesses)

    def _files_of(self, checked: CheckedHandler, witnesses: list[Witness]) -> Iterator[Path]:
        """Those that `check` can follow, and the code beside them that a case was seen to read."""
        yield from (script.resolve() for script in checked.scripts)
        root = self._project.folder
        folders = {str(script.parent) for script in checked.scripts if script.parent != root}
        folders.add(str(root if self._project.is_plugin else root / ".claude"))
        for witness in self._running(checked.handler, witnesses):
            for place in sorted(witness.opened):
                file = Path(place.replace(self._top, str(root), 1))
                if is_within_any(str(file), folders) and _is_code(file):
                    yield file.resolve()

    def _running(self, handler: Handler, witnesses: list[Witness]) -> list[Witness]:
        """The cases that start the handler."""
        name = self._folders.sub("", handler.name)
        return [one for one in witnesses if any(self._folders.sub("", run.name) == name for run in one.runs)]

    def _name(self, file: Path) -> str:
        """A linked `.claude` folder goes by that name."""
        linked = (self._project.folder / ".claude").resolve()
        if file.is_relative_to(linked):
            return f".claude/{file.relative_to(linked)}"
        return os.path.relpath(file, self._project.folder)

    def _script(
        self, file: Path, handlers: list[Handler], witnesses: list[Witness]
    ) -> HookCode | Unbreakable:
        name, content = self._name(file), read_bytes(file, MIB)
        if not is_within_any(str(file), self._throw_away):
            return Unbreakable(name, "it lies outside the project")
        # With no name of an interpreter before it, a file is run or sourced by the shell.
        starters = [*(word for handler in handlers for word in handler.name.split()), "sh"]
        if not (language := language_table.of_file(name, content, starters)):
            return Unbreakable(name)
        place = f"{self._top}/{name}"
        if any({name, place} & step.files.keys() for one in witnesses for step in one.planned.case.steps):
            return Unbreakable(name, "a case puts a file of its own in its place")
        started = {one for handler in handlers for one in self._running(handler, witnesses)}
        running = [one for one in witnesses if one in started]
        return HookCode(
            file=name,
            place=place,
            content=content,
            is_executable=os.access(file, os.X_OK),
            language=language,
            witnesses=_reading(place, running),
            sent=_names_sent_to(handlers),
            relocated=self._relocated(),
        )

    def _inline(self, handler: Handler, witnesses: list[Witness]) -> Iterator[HookCode]:
        if not (inline := _inline_code(handler)):
            return
        language, code, key = inline
        source, name = handler.source, self._name(Path(handler.file).resolve())
        if span := source.spans.get((*handler.path, *key)):
            string = source.text[span.start : span.end].rstrip()  # a block of YAML ends with its line
            start = len(source.text[: span.start].encode())
            yield HookCode(
                file=name,
                place=f"{self._top}/{name}",
                content=source.text.encode(),
                language=language,
                witnesses=self._running(handler, witnesses),
                sent=_names_sent_to([handler]),
                relocated=self._relocated(),
                command=code.encode(errors="replace"),
                span=(start, start + len(string.encode())),
            )

    def _relocated(self) -> dict[str, str]:
        return dict.fromkeys(self._project.spellings, self._top)


def _reading(place: str, witnesses: list[Witness]) -> list[Witness]:
    """Those that read the file. If none was seen to, it may go by another name, through a link."""
    return [one for one in witnesses if one.may_open(place)] or witnesses


def _is_code(file: Path) -> bool:
    if not file.is_file() or file.stat().st_size > MIB:
        return False
    return language_table.of_file(file.name, read_bytes(file)) is not None


def _inline_code(handler: Handler) -> tuple[LanguageName, str, tuple[str | int, ...]] | None:
    """Its language, its text, and where in the handler it stands."""
    if handler.args is None:
        return None if handler.keys.get("shell") == "powershell" else ("shell", handler.command, ("command",))
    language, index = language_table.of_program(handler.command), language_table.inline_argument(handler.args)
    if language is None or index is None:
        return None
    return language, handler.args[index], ("args", index)


def _names_sent_to(handlers: list[Handler]) -> frozenset[str]:
    names = {handler.event for handler in handlers}
    for handler in handlers:
        if event_named(handler.event).is_about_a_tool:
            names |= {tool for tool in TOOLS if matches(handler.matcher, tool, handler.event)}
            names |= HOST_NAMES.intersection(re.findall(r"\w+", handler.matcher or ""))
    return frozenset(names)
