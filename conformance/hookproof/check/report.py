"""Findings as text, JSON and SARIF."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from hookproof import __version__
from hookproof.check.findings import Finding, Rule
from hookproof.check.table import RULES
from hookproof.reports.terminal import paint
from hookproof.util.masking import masked
from hookproof.util.text import count, printable

SARIF_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"


def render(findings: Sequence[Finding], style: str, root: Path, rules: Mapping[str, Rule] = RULES) -> str:
    """The findings in the style `text`, `json` or `sarif`. Text has no closing line: see `tally`."""
    if style == "text":
        return "".join(_paragraph(finding, root, rules) for finding in findings)
    if style == "sarif":
        return json.dumps(_sarif(findings, root, rules), indent=2) + "\n"
    return json.dumps({"findings": [_entry(finding, rules) for finding in findings]}, indent=2) + "\n"


def tally(findings: Sequence[Finding]) -> str:
    errors = sum(finding.severity == "error" for finding in findings)
    return f"{count(errors, 'error')}, {count(len(findings) - errors, 'warning')}"


def _advice(finding: Finding, rules: Mapping[str, Rule]) -> str:
    return finding.advice or rules[finding.rule].advice


def _paragraph(finding: Finding, root: Path, rules: Mapping[str, Rule]) -> str:
    place = paint(printable(f"{root / finding.file}:{finding.line}"), bold=True)
    severity = paint(finding.severity, "red" if finding.severity == "error" else "yellow", bold=True)
    fix = "fix (--fix does it)" if finding.edit else "fix"
    lines = (printable(finding.message), f"{fix}: {printable(_advice(finding, rules))}")
    body = "".join(f"  {line}\n" for text in lines for line in text.split("\n"))
    return f"{place}: {severity} {paint(f'[{finding.rule}]', dim=True)}\n{body}\n"


def _entry(finding: Finding, rules: Mapping[str, Rule]) -> dict[str, object]:
    entry = {name: getattr(finding, name) for name in ("rule", "severity", "file", "line")}
    texts = {"message": masked(finding.message), "fix": masked(_advice(finding, rules))}
    return {**entry, **texts, "fixable": finding.edit is not None}


def _sarif(findings: Sequence[Finding], root: Path, rules: Mapping[str, Rule]) -> dict[str, object]:
    used = sorted({finding.rule for finding in findings})
    described = [
        {"id": name, "shortDescription": {"text": rules[name].summary}, "help": {"text": rules[name].advice}}
        for name in used
    ]
    results = [
        {
            "ruleId": finding.rule,
            "ruleIndex": used.index(finding.rule),
            "level": finding.severity,
            "message": {"text": _inert(f"{finding.message} Fix: {_advice(finding, rules)}")},
            "locations": [
                {
                    "physicalLocation": {
                        "artifactLocation": {"uri": _uri(root / finding.file)},
                        "region": {"startLine": max(finding.line, 1)},
                    }
                }
            ],
        }
        for finding in findings
    ]
    driver = {"name": "hookproof", "version": __version__, "rules": described}
    run = {"tool": {"driver": driver}, "results": results}
    return {"$schema": SARIF_SCHEMA, "version": "2.1.0", "runs": [run]}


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
