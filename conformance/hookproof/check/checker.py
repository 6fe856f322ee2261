"""Check one folder: a project, a plugin or a marketplace."""

import os
from collections import defaultdict
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.finding import Finding
from hookproof.check.given_path import require_a_top_folder
from hookproof.check.layout import PLACES, Folder, load_folder
from hookproof.check.policy import Policy
from hookproof.check.rulebook import SECTIONS
from hookproof.check.rules.control import BLOCK_SWALLOWED
from hookproof.check.rules.inputs import STDIN_READ_TWICE
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.launch import refusal


class CheckedHandler(Struct, frozen=True):
    """A command handler that Claude Code loads."""

    handler: Handler
    root: Path  # of its project or plugin
    scripts: list[Path]  # sourced and imported ones too
    findings: list[Finding]  # also those in the baseline, so that no trial reports their causes anew
    environment: dict[str, str]


class Survey(Struct, frozen=True):
    findings: list[Finding]
    checked: list[CheckedHandler]
    folder: Folder

    @property
    def handlers(self) -> list[Handler]:
        """The dead ones too."""
        return self.folder.config.handlers

    @property
    def looked(self) -> list[str]:
        """Where, for hooks."""
        places = self.folder.places
        return [*PLACES, *filter(None, [places.config, places.managed])]


def survey(path: Path, policy: Policy, user: bool = False) -> Survey:
    require_a_top_folder(path)
    return survey_of(load_folder(path.resolve(), user), policy)


def survey_of(folder: Folder, policy: Policy) -> Survey:
    handlers = folder.config.handlers
    followed = [_follow(folder, one) for one in handlers if one.type == "command" and one.can_run]

    findings = [*policy.own_findings, *_check_declarations(folder), *_check_code(followed)]
    prefix = f"{folder.root}{os.sep}"
    findings = [replace(finding, file=finding.file.removeprefix(prefix)) for finding in findings]

    by_handler = defaultdict(list)
    for finding in findings:
        by_handler[id(finding.handler)].append(finding)
    checked = [
        CheckedHandler(
            given.handler,
            given.root,
            list(facts.scripts),
            policy.wanted(by_handler[id(given.handler)]),
            given.environment,
        )
        for given, facts in followed
    ]
    # A trial mends its throw-away copy all the same.
    findings = [
        replace(one, edit=None) if one.edit and not folder.may_fix(one.file) else one for one in findings
    ]
    return Survey(policy.apply(findings), checked, folder)


def _follow(folder: Folder, handler: Handler) -> tuple[Given, Facts]:
    from hookproof.check.analysis.follow import follow_handler

    root = Path(handler.plugin.root) if handler.plugin else folder.root
    given = Given(handler, root, folder.config.env)
    if not given.argv or given.argv[0] == "pwsh" or refusal(handler):
        return given, Facts(partial=True, diverted=True)
    return given, follow_handler(given, given.argv)


def _check_declarations(folder: Folder) -> list[Finding]:
    findings: list[Finding] = []
    for section in SECTIONS:
        for folder_check in section.folder_checks:
            findings += folder_check(folder)
        for handler_check in section.handler_checks:
            for handler in folder.config.handlers:
                findings += handler_check(handler)
    return findings


def _check_code(followed: list[tuple[Given, Facts]]) -> list[Finding]:
    findings: list[Finding] = []
    for given, facts in followed:
        findings += (one for one in facts.findings if _still_holds(one, facts))
        for section in SECTIONS:
            checks = section.code_checks if facts.diverted else section.code_checks + section.ending_checks
            for check in checks:
                findings += check(given, facts)
    for section in SECTIONS:
        for joint_check in section.joint_checks:
            findings += joint_check(followed)
    return _one_for_each_place(findings)


def _still_holds(finding: Finding, facts: Facts) -> bool:
    """What the analysis saw on the way, in the light of the whole hook."""
    if facts.diverted:  # only a launch can tell what becomes of its streams and its exit code
        return finding.rule not in (STDIN_READ_TWICE, BLOCK_SWALLOWED)
    only_empties_stdin = not facts.uses_the_event and not facts.partial
    return not (finding.rule is STDIN_READ_TWICE and only_empties_stdin)


def _one_for_each_place(findings: list[Finding]) -> list[Finding]:
    """Several paths and handlers can show one fault. Where it is an error, it is not a warning as well."""
    errors = {(one.rule, one.file, one.line) for one in findings if one.severity == "error"}
    first: dict[tuple[object, ...], Finding] = {}
    for one in findings:
        if one.severity == "error" or (one.rule, one.file, one.line) not in errors:
            first.setdefault((id(one.handler), one.rule, one.file, one.line), one)
    return list(first.values())
