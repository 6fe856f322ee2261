"""The generated parts of docs/host.md. Run this file to bring them up to date."""

import re
import textwrap
from collections import defaultdict
from pathlib import Path

from hookproof.claude.protocol.events import EVENTS
from hookproof.suites.suite import shipped_suite

PAGE = Path(__file__).resolve().parents[2] / "docs" / "host.md"
SUITE = shipped_suite("protocol")
SPEC = Path(__file__).resolve().parents[1] / "hookproof" / "suites" / "protocol" / "spec.md"
WRAPPING = {"width": 125, "subsequent_indent": "  ", "break_on_hyphens": False, "break_long_words": False}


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
            event.blocking or "",
            f"the {event.reason_to}" if event.blocking and event.reason_to != "nobody" else "",
            code(key.rstrip("!") for key in event.output or ()),
        )
        for event in EVENTS.values()
    ]
    head = ("Event", "Known", "Own fields", "Matcher on", "On a block, Claude Code", "Who reads the reason")
    return table((*head, "`hookSpecificOutput`"), rows)


def clauses():
    """The spec under its own headings, as a list of facts."""
    texts = {one.id: one.text for one in SUITE.spec}
    lines = []
    for heading, clause in re.findall(r"(?m)^## (.+)|^- `([\w.-]+)`", SPEC.read_text()):
        if heading:
            lines += ["", f"### {heading}", ""]
        else:
            lines.append(textwrap.fill(f"- {texts[clause]} (`{clause}`)", **WRAPPING))
    return "\n".join(lines[1:])


def versions():
    changed = defaultdict(set)
    for case in SUITE.cases():
        whens = (when for step in case.steps for expect in step.expect for when in expect.when)
        for version in filter(None, [case.claude_since, *(when.claude_before for when in whens)]):
            changed[version].add(case.clauses[0])
    rows = [(version, code(sorted(changed[version]))) for version in sorted(changed)]
    return table(("Before", "Clauses with cases that are skipped, or expect the older behaviour"), rows)


def refreshed(page):
    for part in (events, clauses, versions):
        name = part.__name__
        pattern = rf"(?s)(<!-- {name} -->\n).*?(<!-- end -->)"
        page, found = re.subn(pattern, lambda block, part=part: f"{block[1]}{part()}\n{block[2]}", page)
        assert found == 1, name
    return page


if __name__ == "__main__":
    PAGE.write_text(refreshed(PAGE.read_text()))
