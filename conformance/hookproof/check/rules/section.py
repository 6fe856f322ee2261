"""A section of the manual: its rules, and the functions that look for their faults."""

import json
from collections.abc import Callable, Iterator

from hookproof.check.facts.gathered import Facts
from hookproof.check.facts.given import Given
from hookproof.check.finding import Finding, Platform, Rule, error_if
from hookproof.check.fixes import set_value
from hookproof.check.layout import Folder
from hookproof.claude.protocol.handlers import Handler
from hookproof.util.json_spans import JsonPath

FolderCheck = Callable[[Folder], Iterator[Finding]]
HandlerCheck = Callable[[Handler], Iterator[Finding]]
CodeCheck = Callable[[Given, Facts], Iterator[Finding]]
JointCheck = Callable[[list[tuple[Given, Facts]]], Iterator[Finding]]


class Section:
    def __init__(self, title: str) -> None:
        self.title = title
        self.rules: dict[str, Rule] = {}
        self.folder_checks: list[FolderCheck] = []
        self.handler_checks: list[HandlerCheck] = []
        self.code_checks: list[CodeCheck] = []
        self.ending_checks: list[CodeCheck] = []
        self.joint_checks: list[JointCheck] = []

    def rule(self, name: str, *, summary: str, advice: str, platform: Platform | None = None) -> Rule:
        self.rules[name] = Rule(name, summary, advice, platform)
        return self.rules[name]

    def checks_folder(self, check: FolderCheck) -> FolderCheck:
        """It is called once."""
        self.folder_checks.append(check)
        return check

    def checks_handler(self, check: HandlerCheck) -> HandlerCheck:
        """It is called for each handler, of any type, loaded or not."""
        self.handler_checks.append(check)
        return check

    def checks_code(self, check: CodeCheck) -> CodeCheck:
        """It is called for each command handler that Claude Code loads, once its code has been followed."""
        self.code_checks.append(check)
        return check

    def checks_endings(self, check: CodeCheck) -> CodeCheck:
        """Like `checks_code`, but only if we know what reaches Claude Code."""
        self.ending_checks.append(check)
        return check

    def checks_together(self, check: JointCheck) -> JointCheck:
        """It is called once, with all the command handlers that Claude Code loads."""
        self.joint_checks.append(check)
        return check


def at_key(
    rule: Rule, handler: Handler, path: JsonPath, message: str, *, certain: bool = True, better: object = None
) -> Finding:
    """A finding at a key of the handler or its group. `--fix` gives that key the `better` value."""
    advice, edit = "", None
    if better is not None:
        advice = f"Write {json.dumps(better)}."
        edit = set_value(handler.source, path, better)
    line = handler.source.line(path)
    return Finding(rule, error_if(certain), handler.file, line, message, advice, edit, handler=handler)
