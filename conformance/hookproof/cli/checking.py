"""What `hookproof check` does, apart from its flags. Nothing here may import click."""

import sys
from collections.abc import Iterable
from pathlib import Path

from hookproof.check.checker import Survey, survey
from hookproof.check.finding import Finding, Rule
from hookproof.check.fixes import plan_repairs
from hookproof.check.policy import Policy, load_policy
from hookproof.cli.notes import print_notes
from hookproof.project.secrets import hide_secrets
from hookproof.reports.findings import render, render_repair, tally
from hookproof.util.files import locked
from hookproof.util.text import count, printable

_MOST_ROUNDS = 50  # one fix can uncover, or overlap, another


def check_with_defaults(folder: str = ".") -> int:
    hide_secrets(Path(folder), in_subfolders=False)
    return check(Path(folder), load_policy(Path(folder), (), trial_rules))


def check(
    path: Path,
    policy: Policy,
    *,
    user: bool = False,
    fix: bool = False,
    dry_run: bool = False,
    write_baseline: bool = False,
    style: str = "text",
) -> int:
    found = _fix(path, policy, user) if fix and not dry_run else survey(path, policy, user)
    findings = settle_baseline(policy, found.findings, write=write_baseline, only_static=True)
    print_notes(found.folder)
    print(render(findings, style, path), end="")
    beside_the_report = sys.stdout if style == "text" else sys.stderr
    if dry_run:
        for repair in plan_repairs(findings, path):
            print(f"{render_repair(repair, path)}\n", file=beside_the_report)
    if not found.handlers and all(finding.severity == "warning" for finding in findings):
        print(printable(f"No hooks in {path}. Looked in {', '.join(found.looked)}."), file=beside_the_report)
    elif style == "text":
        print(f"{count(len(found.handlers), 'handler')}: {tally(findings)}")
    return int(policy.fails(findings))


def _fix(path: Path, policy: Policy, user: bool) -> Survey:
    """Fix until nothing more can be fixed, and return what is left."""
    with locked(path):
        found = survey(path, policy, user)
        for _ in range(_MOST_ROUNDS):
            repairs = plan_repairs(found.findings, path)
            if not repairs:
                break
            for repair in repairs:
                repair.write()
                for one in repair.findings:
                    print(printable(f"fixed {path / one.file}:{one.line} [{one.rule.id}]"), file=sys.stderr)
            policy.forget_files()
            found = survey(path, policy, user)
    return found


def trial_rules() -> Iterable[Rule]:
    """Imported late, since `check` seldom needs them."""
    from hookproof.trials import catalogue

    return catalogue.rules()


def settle_baseline(
    policy: Policy, findings: list[Finding], *, write: bool, only_static: bool = False
) -> list[Finding]:
    """The findings that are left to report. Says on stderr how many the baseline holds."""
    if write:
        policy.accept(only_static=only_static)
        findings = policy.apply(findings)
    if write or policy.accepted:
        held = count(len(policy.accepted), "finding")
        print(printable(f"{held} left out, as accepted in {policy.baseline_file}"), file=sys.stderr)
    return findings
