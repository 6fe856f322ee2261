"""Which findings count, and how much: the flags, `.hookproof.toml`, comments in scripts, and the baseline."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from hookproof.check.baseline import BASELINE_FILE, Accepted, accepted_form, read_baseline, write_baseline
from hookproof.check.finding import Finding, Platform, Rule, Severity
from hookproof.check.rulebook import RULES
from hookproof.check.rules import portability
from hookproof.check.rules.configuration import UNKNOWN_RULE
from hookproof.util.errors import HookproofError
from hookproof.util.files import read_bytes
from hookproof.util.lazy_pattern import lazy_pattern

POLICY_FILE = ".hookproof.toml"
_COMMENT = lazy_pattern(r"(?:#|//)\s*hookproof:\s*ignore\[([\w\s,-]+)\]")


class Silence(Struct, forbid_unknown_fields=True):
    """The handlers whose findings are not wanted."""

    command: Annotated[str, Meta(min_length=1)]  # a part of it
    event: str | None = None
    rules: list[str] | None = None  # None for all

    def covers(self, finding: Finding) -> bool:
        handler = finding.handler
        if handler is None or self.command not in handler.name or self.event not in (None, handler.event):
            return False
        return self.rules is None or finding.rule.id in self.rules

    def __str__(self) -> str:
        rules = "all rules" if self.rules is None else ", ".join(self.rules)
        return f"{rules} for {self.event or 'all'} handlers with `{self.command}`"


class PolicyFile(Struct, forbid_unknown_fields=True):
    ignore: list[str] = []  # each is RULE or RULE:GLOB
    severity: dict[str, Severity] = {}
    silence: list[Silence] = []
    platforms: Annotated[list[Platform], Meta(min_length=1)] | None = None


class Policy:
    def __init__(self, root: Path, wishes: PolicyFile, own_findings: list[Finding], *, strict: bool) -> None:
        self.root = root
        self.wishes = wishes
        self.own_findings = own_findings  # the names in it that are no rule
        self.strict = strict
        self.baseline_file = root / BASELINE_FILE
        self.baseline: frozenset[Accepted] = frozenset()
        self._silenced: dict[tuple[object, ...], Finding] = {}
        self._accepted: dict[tuple[object, ...], Finding] = {}
        self._seen: list[Finding] = []  # all that are not switched off
        self._lines: dict[str, list[str]] = {}

    def apply(self, findings: Iterable[Finding]) -> list[Finding]:
        """Those that count: the wanted ones that the baseline does not hold."""
        new = []
        for finding in self.wanted(findings):
            if self.baseline and self._accepted_form(finding) in self.baseline:
                self._accepted.setdefault(_identity(finding), finding)
            else:
                new.append(finding)
        return new

    def wanted(self, findings: Iterable[Finding]) -> list[Finding]:
        """Those that are not switched off, with the project's severities, each once, by file and line."""
        kept: dict[tuple[object, ...], Finding] = {}
        for found in findings:
            finding = replace(found, severity=self._severity(found))
            if self._is_switched_off(finding):
                self._silenced.setdefault(_identity(finding), finding)
            else:
                kept.setdefault(_identity(finding), finding)
                self._seen.append(finding)
        return sorted(kept.values(), key=lambda finding: (finding.file, finding.line, finding.rule.id))

    def fails(self, findings: Iterable[Finding]) -> bool:
        return any(self.strict or finding.severity == "error" for finding in findings)

    @property
    def accepted(self) -> list[Finding]:
        """What the baseline has taken out so far."""
        return list(self._accepted.values())

    @property
    def silenced(self) -> list[Finding]:
        """All that `apply` has taken out so far."""
        return [*self._silenced.values(), *self.accepted]

    @property
    def ignore(self) -> list[str]:
        """What is switched off or made milder, as text."""
        milder = [
            f"{name} as a warning" for name, level in self.wishes.severity.items() if level == "warning"
        ]
        return [*self.wishes.ignore, *map(str, self.wishes.silence), *milder]

    def accept(self, *, only_static: bool) -> None:
        """Write the baseline anew, with all that `apply` has seen. `only_static` keeps the trials' part."""
        accepted = [self._accepted_form(finding) for finding in self._seen]
        if only_static:
            accepted += (entry for entry in self.baseline if entry.rule not in RULES)
        write_baseline(self.baseline_file, accepted)
        self.baseline = frozenset(accepted)

    def forget_files(self) -> None:
        """They have been changed."""
        self._lines.clear()
        self._seen.clear()
        self._silenced.clear()
        self._accepted.clear()

    def _severity(self, finding: Finding) -> Severity:
        rule = finding.rule
        if rule.id in self.wishes.severity:
            return self.wishes.severity[rule.id]
        is_promised = rule.id in portability.SECTION.rules and rule.platform in (self.wishes.platforms or ())
        return "error" if is_promised else finding.severity

    def _is_switched_off(self, finding: Finding) -> bool:
        platforms, rule = self.wishes.platforms, finding.rule
        if platforms and rule.platform and rule.platform not in platforms:
            return True
        for entry in self.wishes.ignore:
            name, _, glob = entry.partition(":")
            if name == rule.id and fnmatchcase(finding.file, glob or "*"):
                return True
        return any(silence.covers(finding) for silence in self.wishes.silence) or self._has_a_comment(finding)

    def _has_a_comment(self, finding: Finding) -> bool:
        """On its line, or on the one above."""
        nearby = self._lines_of(finding.file)[max(finding.line - 2, 0) : finding.line]
        named = " ".join(_COMMENT.findall("\n".join(nearby)))
        return finding.rule.id in re.split(r"[\s,]+", named)

    def _accepted_form(self, finding: Finding) -> Accepted:
        return accepted_form(finding, self._lines_of(finding.file))

    def _lines_of(self, file: str) -> list[str]:
        if file not in self._lines:
            try:
                self._lines[file] = read_bytes(self.root / file).decode("utf-8-sig", "replace").split("\n")
            except HookproofError:
                self._lines[file] = []
        return self._lines[file]


def _identity(finding: Finding) -> tuple[object, ...]:
    return finding.file, finding.line, finding.rule.id, finding.severity, finding.message


def load_policy(
    root: Path,
    ignore: Collection[str],
    other_rules: Callable[[], Iterable[Rule]],
    *,
    strict: bool = False,
    baseline: Path | None = None,
) -> Policy:
    """`other_rules` gives those of the trials. It is called only if a name is none of ours."""
    wishes, text = _read_wishes(root / POLICY_FILE)

    def unknown_in(entries: Iterable[str]) -> list[str]:
        names = (entry.partition(":")[0] for entry in entries)
        return [name for name in names if name not in RULES and all(one.id != name for one in other_rules())]

    unknown = [_unknown_rule(name, text) for name in unknown_in(_names_in(wishes))]
    for name in unknown_in(ignore):
        unknown.append(
            Finding(UNKNOWN_RULE, "warning", POLICY_FILE, 1, f"`--ignore` names no rule: `{name}`.")
        )
    policy = Policy(root, replace(wishes, ignore=[*ignore, *wishes.ignore]), unknown, strict=strict)
    policy.baseline_file = baseline or policy.baseline_file
    if policy.baseline_file.exists():
        policy.baseline = read_baseline(policy.baseline_file)
    return policy


def _read_wishes(path: Path) -> tuple[PolicyFile, str]:
    if not path.exists():
        return PolicyFile(), ""
    from hookproof.cases.toml import Document

    document = Document(read_bytes(path), str(path))
    return document.convert(document.table, PolicyFile), document.text


def _names_in(wishes: PolicyFile) -> Iterator[str]:
    yield from wishes.ignore
    yield from wishes.severity
    for silence in wishes.silence:
        yield from silence.rules or ()


def _unknown_rule(name: str, file_text: str) -> Finding:
    mention = re.search(rf"^[^#\n]*(?<![\w-]){re.escape(name)}(?![\w-])", file_text, re.MULTILINE)
    line = file_text.count("\n", 0, mention.start()) + 1 if mention else 1
    return Finding(UNKNOWN_RULE, "warning", POLICY_FILE, line, f"There is no rule `{name}`.")
