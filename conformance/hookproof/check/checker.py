"""Check one folder: a project, a plugin or a marketplace."""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.check.configuration import from_problem, of_handler, repeated_keys
from hookproof.check.findings import Finding
from hookproof.check.layout import LOOKED, load_folder, unread_files
from hookproof.check.switches import enabled
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.launch import refusal
from hookproof.util.errors import HookproofError


class Reading(Struct, frozen=True):
    """A command handler that the host loads."""

    handler: Handler
    root: Path  # of its project or plugin
    scripts: list[Path]  # sourced and imported ones too
    findings: list[Finding]


class Survey(Struct, frozen=True):
    findings: list[Finding]
    handlers: list[Handler]  # the dead ones too
    readings: list[Reading]
    looked: list[str]


def survey(path: Path, user: bool = False, ignore: Collection[str] = ()) -> Survey:
    if not path.is_dir():
        raise HookproofError(f"{path}: {'not a folder' if path.exists() else 'no such folder'}")
    root = path.resolve()
    config = load_folder(root, user)

    def relative(findings: Iterable[Finding]) -> list[Finding]:
        return [replace(finding, file=finding.file.removeprefix(f"{root}{os.sep}")) for finding in findings]

    findings = relative(from_problem(problem, bool(config.handlers)) for problem in config.problems)
    for source in dict.fromkeys([*dict(config.settings), *(one.source for one in config.handlers)]):
        findings += relative(repeated_keys(source))
    for source, is_meant in unread_files(root, config):
        message = "The host does not read this file, so its hooks never run."
        findings += relative(
            [Finding("unread-file", "error" if is_meant else "warning", source.file, 1, message)]
        )
    readings = []
    for handler in config.handlers:
        own, scripts = list(of_handler(handler)), list[Path]()
        if handler.type == "command" and not handler.dead:
            home = Path(handler.plugin.root) if handler.plugin else root
            if not refusal(handler):
                from hookproof.check.behaviour import examine

                scripts, faults = examine(handler, home, config.env)
                own += faults
            readings.append(Reading(handler, home, scripts, relative(own)))
        findings += relative(own)
    findings = list(_without_fields_of_other_events(findings, readings, root))
    looked = [*LOOKED, *(["~/.claude/settings.json"] if user else [])]
    return Survey(enabled(findings, root, ignore), config.handlers, readings, looked)


def _without_fields_of_other_events(
    findings: list[Finding], readings: list[Reading], root: Path
) -> Iterator[Finding]:
    """A script that serves several events reads the fields of each. Warn only of those that none has."""
    users = Counter(script for reading in readings for script in reading.scripts)
    doubts = Counter((one.file, one.line) for one in findings if one.rule == "unknown-field")
    for one in findings:
        is_a_doubt = (one.rule, one.severity) == ("unknown-field", "warning")
        if not is_a_doubt or doubts[one.file, one.line] >= users[root / one.file]:
            yield one
