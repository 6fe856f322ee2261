"""The generated parts of docs/host.md. Run this file to bring them up to date."""

import json
import re
from collections import defaultdict
from pathlib import Path

import msgspec

from hookproof.claude.protocol.events import EVENTS
from hookproof.suites.suite import shipped_suite

PAGE = Path(__file__).resolve().parents[2] / "docs" / "host.md"
SUITE = shipped_suite("protocol")


def table(head, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def events():
    known = {"measured": "measured", "documented": "only documented", "named": "only its name is known"}
    rows = [
        (
            event.name,
            known[event.known],
            code(event.fields),
            code(filter(None, [event.matches])),
            f"{event.blocking}{f'; the {event.reason_to} reads why' * (event.reason_to != 'nobody')}"
            if event.blocking
            else "",
            code(key.rstrip("!") for key in event.output or ()),
        )
        for event in EVENTS.values()
    ]
    return table(("Event", "Known", "Own fields", "Matcher on", "A block", "`hookSpecificOutput`"), rows)


def clauses():
    def cases_of(clause):
        return str(sum(clause.id in case.clauses for case in SUITE.cases()))

    rows = [(f"`{one.id}`", one.text.replace("|", "\\|"), cases_of(one)) for one in SUITE.spec]
    return table(("Clause", "Claude Code", "Cases"), rows)


def versions():
    changes = defaultdict(list)
    for case in SUITE.cases():
        name = case.id.removeprefix("protocol/")
        if case.claude_since:
            changes[
                case.claude_since, case.clauses[0], "lacks it in print mode; the cases are skipped"
            ].append(name)
        for when in (when for step in case.steps for expect in step.expect for when in expect.when):
            if when.claude_before and not case.claude_since:
                changes[when.claude_before, case.clauses[0], then(when)].append(name)
    rows = [
        (version, f"`{clause}`", what, code(names) if len(names) < 6 else f"{len(names)} cases")
        for (version, clause, what), names in sorted(changes.items())
    ]
    return table(("Before", "Clause", "What the older CLI does", "Cases"), rows)


def then(when):
    checks = msgspec.to_builtins(when)
    checks |= checks.pop("facts", {})
    if "tool_ran" in checks:
        return "the tool runs" if checks["tool_ran"] else "the tool does not run"
    if "handlers" in checks:
        return f"handlers that run: {checks['handlers']}"
    del checks["claude_before"]
    return code(f"{key} = {json.dumps(value)}" for key, value in checks.items())


def refreshed(page):
    for part in (events, clauses, versions):
        name = part.__name__
        pattern = rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)"
        page, found = re.subn(pattern, lambda block, part=part: f"{block[1]}{part()}\n{block[2]}", page)
        assert found == 1, name
    return page


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text()))
