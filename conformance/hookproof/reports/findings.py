"""Findings as text, JSON and SARIF."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from hookproof import __version__
from hookproof.check.finding import Finding, Rule
from hookproof.check.fixes import Repair
from hookproof.claude.protocol.events import EVENTS, event_named
from hookproof.reports.terminal import paint
from hookproof.util.masking import masked, masked_data
from hookproof.util.text import clip, count, printable

SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_QUOTED = "`[^`]*`"
# What differs between the places of one cause: a quoted word, a path, a duration, or the event.
_PARTICULARS = rf"{_QUOTED}|\S*[/.]\w\S*|[\d,]+(?= minutes)|\b({'|'.join(EVENTS)})\b"


def render(findings: Sequence[Finding], style: str, root: Path) -> str:
    """The findings in the style `text`, `json` or `sarif`. Text has no closing line: see `tally`."""
    if style == "text":
        return "".join(_paragraph(cause, root) for cause in _worst_first(_by_cause(findings)))
    if style == "sarif":
        return json.dumps(_sarif(findings, root), indent=2) + "\n"
    return json.dumps({"findings": list(map(as_json, findings))}, indent=2) + "\n"


def tally(findings: Sequence[Finding]) -> str:
    errors = sum(finding.severity == "error" for finding in findings)
    return f"{count(errors, 'error')}, {count(len(findings) - errors, 'warning')}"


def _advice(finding: Finding) -> str:
    return finding.advice or finding.rule.advice


def _by_cause(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings of one rule have one cause if their first sentences differ only in particulars."""
    causes = defaultdict(list)
    for finding in findings:
        sentence = re.sub(_PARTICULARS, "", finding.message).partition(". ")[0]
        causes[finding.rule, finding.severity, finding.message if finding.calls else sentence].append(finding)
    return list(causes.values())


def _worst_first(causes: list[list[Finding]]) -> list[list[Finding]]:
    """Errors before warnings, then guards before other hooks, then by the number of places."""
    for cause in causes:
        cause.sort(key=lambda finding: not _is_of_a_guard(finding))
    return sorted(causes, key=lambda one: (one[0].severity != "error", not _is_of_a_guard(one[0]), -len(one)))


def _is_of_a_guard(finding: Finding) -> bool:
    """A fault of a whole file can take its guards with it."""
    return finding.handler is None or event_named(finding.handler.event).guards


def _paragraph(cause: list[Finding], root: Path) -> str:
    first, *others = cause
    place = paint(printable(f"{root / first.file}:{first.line}"), bold=True)
    severity = paint(first.severity, "red" if first.severity == "error" else "yellow", bold=True)
    fix = "fix (--fix does it)" if first.edit else "fix"
    lines = [first.message, f"{fix}: {_advice(first)}", *_other_places(first, others, root)]
    body = "".join(f"  {line}\n" for line in printable("\n".join(lines)).split("\n"))
    return f"{place}: {severity} {paint(f'[{first.rule.id}]', dim=True)}\n{body}\n"


def _other_places(first: Finding, others: list[Finding], root: Path) -> Iterator[str]:
    """One line for each file. A place that is about another word than the first names it."""
    known = set(re.findall(_QUOTED, first.message))
    places: dict[str, list[str]] = defaultdict(list)
    for finding in others:
        own = [word for word in re.findall(_QUOTED, finding.message) if word not in known]
        place = f"{finding.line} ({_shortened(own[0][1:-1])})" if own else str(finding.line)
        if place not in places[finding.file] and (
            own or (finding.file, finding.line) != (first.file, first.line)
        ):
            places[finding.file].append(place)
    for file, lines in places.items():
        if lines:
            yield f"also at {root / file}:{', '.join(lines)}"


def _shortened(word: str) -> str:
    is_a_path = "/" in word and " " not in word
    return clip(masked(word).rstrip("/").rpartition("/")[2] if is_a_path else word, 40)


def render_repair(repair: Repair, root: Path) -> str:
    """As a diff."""
    from difflib import unified_diff

    name = str(root / repair.findings[0].file)
    lines = [f"would fix {name}:{finding.line} [{finding.rule.id}]" for finding in repair.findings]
    if repair.makes_executable:
        lines.append(f"chmod +x {name}")
    old, new = (masked(data.decode(errors="replace")).split("\n") for data in (repair.old, repair.new))
    lines += unified_diff(old, new, name, name, n=0, lineterm="")
    return printable("\n".join(lines))


def as_json(finding: Finding) -> dict[str, object]:
    entry: dict[str, object] = {
        "rule": finding.rule.id,
        "severity": finding.severity,
        "file": finding.file,
        "line": finding.line,
        "message": masked(finding.message),
        "fix": masked(_advice(finding)),
        "fixable": finding.edit is not None,
    }
    if finding.calls:
        entry["calls"] = [{"tool": call.tool, "input": masked_data(call.input)} for call in finding.calls]
    return entry


def _sarif(findings: Sequence[Finding], root: Path) -> dict[str, object]:
    rules = sorted({finding.rule for finding in findings}, key=lambda rule: rule.id)
    results = [_sarif_result(finding, rules.index(finding.rule), root) for finding in findings]
    driver = {"name": "hookproof", "version": __version__, "rules": list(map(_sarif_rule, rules))}
    run = {"tool": {"driver": driver}, "results": results}
    return {"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


def _sarif_rule(rule: Rule) -> dict[str, object]:
    return {
        "id": rule.id,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": f"{rule.summary} {rule.advice}"},
        "help": {"text": rule.advice},
    }


def _sarif_result(finding: Finding, rule_index: int, root: Path) -> dict[str, object]:
    place = {
        "artifactLocation": {"uri": _uri(root / finding.file)},
        "region": {"startLine": max(finding.line, 1)},
    }
    return {
        "ruleId": finding.rule.id,
        "ruleIndex": rule_index,
        "level": finding.severity,
        "message": {"text": _inert(f"{finding.message} Fix: {_advice(finding)}")},
        "locations": [{"physicalLocation": place}],
    }


def _inert(text: str) -> str:
    """In a SARIF message, square brackets make a link and braces a placeholder."""
    escapes = {"[": "\\[", "]": "\\]", "{": "{{", "}": "}}"}
    return "".join(escapes.get(character, character) for character in printable(text))


def _uri(path: Path) -> str:
    """Code scanning resolves a relative address against the checkout, where the command runs."""
    from urllib.parse import quote

    absolute, here = Path(os.path.abspath(path)), Path.cwd()
    if absolute.is_relative_to(here):
        return quote(os.fsencode(absolute.relative_to(here)))
    return absolute.as_uri()
