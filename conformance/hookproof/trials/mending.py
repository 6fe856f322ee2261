"""Mend the mechanical faults that `check` has reported, for the trials only: they hide what lies behind."""

import json
import os
import re
from collections.abc import Iterable
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from hookproof.check.checker import CheckedHandler
from hookproof.check.facts.given import Given
from hookproof.check.finding import Edit, Finding
from hookproof.check.rules.filters import IF_NEVER_HOLDS, MATCHER_IS_A_RULE
from hookproof.check.rules.locations import MISSING_SCRIPT
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.launch import refusal

_MOST_ROUNDS = 5  # `check` reports one word of a command at a time
_PERMISSION_RULE = re.compile(r"([A-Z]\w+)\([^()]*\)")
_IN_A_HOME = re.compile(r"""(["']?)((?:~|\$HOME|\$\{HOME\}|/Users|/home)/[\w./@+-]+)\1""")


class Mended(Struct, frozen=True):
    handler: Handler
    scripts: list[Path]  # that it reaches now
    files: frozenset[Path] = frozenset()  # that get an execute bit and Unix line endings
    rules: frozenset[str] = frozenset()  # whose faults were mended


def as_it_is(checked: CheckedHandler) -> Mended:
    return Mended(checked.handler, checked.scripts)


def mend(checked: CheckedHandler) -> Mended:
    reported = {finding.rule for finding in checked.findings}
    mended, findings = as_it_is(checked), checked.findings
    for _ in range(_MOST_ROUNDS):
        before = mended.handler
        for finding in findings:
            if finding.rule in reported:
                mended = _without(finding, mended, checked.root)
        if mended.handler.name == before.name:
            break
        scripts, findings = _read_again(mended.handler, checked.root)
        mended = replace(mended, scripts=scripts)
    return mended


def _read_again(handler: Handler, root: Path) -> tuple[list[Path], list[Finding]]:
    from hookproof.check.analysis.follow import follow_handler

    given = Given(handler, root, {})
    if not given.argv or refusal(handler):
        return [], []
    facts = follow_handler(given, given.argv)
    return list(facts.scripts), facts.findings


def _without(finding: Finding, mended: Mended, root: Path) -> Mended:
    handler, files = mended.handler, mended.files
    if finding.rule is MATCHER_IS_A_RULE:
        handler = _with_the_rule_as_its_if(handler)
    elif finding.rule is IF_NEVER_HOLDS:
        handler = _with_only_its_first_rule(handler)
    elif finding.rule is MISSING_SCRIPT:
        handler = _in_this_checkout(handler, root)
    elif finding.edit and finding.edit.action == "replace":
        handler = _edited(handler, finding.edit)
    elif finding.edit:
        files |= _meant_by(finding, mended.scripts, root)
    if (handler, files) == (mended.handler, mended.files):
        return mended
    return replace(mended, handler=handler, files=files, rules=mended.rules | {finding.rule.id})


def _meant_by(finding: Finding, scripts: Iterable[Path], root: Path) -> set[Path]:
    """A finding names its file from the top of the checked folder, which may be a marketplace."""
    named = (script for script in scripts if f"/{script}".endswith(f"/{finding.file}"))
    return {script for script in named if script.resolve().is_relative_to(root.resolve())}


def _edited(handler: Handler, edit: Edit) -> Handler:
    """As `--fix` would leave its command, arguments or matcher."""
    path = next((path for path, span in handler.source.spans.items() if span.start == edit.start), None)
    if path == (*handler.path, "command"):
        return replace(handler, keys=handler.keys | {"command": json.loads(edit.text)})
    if path == (*handler.path[:-2], "matcher"):
        return replace(handler, matcher=json.loads(edit.text))
    if path and path[:-1] == (*handler.path, "args"):
        args = list(handler.args or ())
        args[int(path[-1])] = json.loads(edit.text)
        return replace(handler, keys=handler.keys | {"args": args})
    return handler


def _with_the_rule_as_its_if(handler: Handler) -> Handler:
    rule = _PERMISSION_RULE.match(handler.matcher or "")
    if rule is None:
        return handler
    return replace(handler, matcher=rule[1], keys={"if": rule[0]} | handler.keys)


def _with_only_its_first_rule(handler: Handler) -> Handler:
    rule = _PERMISSION_RULE.match(handler.condition or "")
    return replace(handler, keys=handler.keys | {"if": rule[0]}) if rule else handler


def _in_this_checkout(handler: Handler, root: Path) -> Handler:
    """For `~/code/shop/.claude/guard.sh`, which names the project where its author has it."""
    anchor = "CLAUDE_PLUGIN_ROOT" if handler.plugin else "CLAUDE_PROJECT_DIR"

    def anchored(found: re.Match[str]) -> str:
        if os.path.exists(os.path.expanduser(re.sub(r"^\$\{?HOME\}?", "~", found[2]))):
            return found[0]
        parts = found[2].split("/")
        tails = ("/".join(parts[start:]) for start in range(1, len(parts) - 1))
        tail = next((tail for tail in tails if os.path.isfile(root / tail.lstrip("/"))), None)
        return f'"${anchor}/{tail}"' if tail else found[0]

    if handler.args is not None:
        return handler
    return replace(handler, keys=handler.keys | {"command": _IN_A_HOME.sub(anchored, handler.command)})
