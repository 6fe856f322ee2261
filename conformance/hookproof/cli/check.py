"""hookproof check"""

from pathlib import Path

import click

from hookproof.check.checker import Survey, survey
from hookproof.check.fixes import plan_repairs
from hookproof.check.policy import Policy
from hookproof.check.rulebook import RULES
from hookproof.cli.policy_flags import policy_flags, settle_baseline, trial_rules
from hookproof.cli.user_flag import user_flag
from hookproof.project.secrets import hide_secrets
from hookproof.reports.findings import render, render_repair, tally
from hookproof.util.files import locked
from hookproof.util.text import count, printable

_MOST_ROUNDS = 50  # one fix can uncover, or overlap, another


@click.command("check")
@click.argument("path", default=".", type=click.Path(path_type=Path))
@user_flag
@click.option("--fix", is_flag=True, help="Apply the mechanical fixes.")
@click.option("--dry-run", is_flag=True, help="With --fix: show the fixes, and change nothing.")
@policy_flags
@click.option("--rules", is_flag=True, help="List the rules, and exit.")
@click.option("--format", "style", type=click.Choice(["text", "json", "sarif"]), default="text")
def command(
    path: Path,
    user: bool,
    fix: bool,
    dry_run: bool,
    policy: Policy,
    write_baseline: bool,
    rules: bool,
    style: str,
) -> int:
    """Find faults in hooks, without running them.

    PATH is a project, a plugin or a marketplace. Errors make the exit code 1; warnings only with --strict.

    \b
    Examples:
      hookproof check
      hookproof check my-plugin --fix --dry-run
      hookproof check --format sarif > hookproof.sarif
    """
    if rules:
        for rule in (*RULES.values(), *trial_rules()):
            print(f"{rule.id}\n  {rule.summary}\n  fix: {rule.advice}")
        return 0
    if dry_run and (not fix or write_baseline):
        raise click.UsageError("--dry-run goes with --fix, and not with --write-baseline")
    hide_secrets(path, user=user, in_subfolders=False)
    found = _fix(path, policy, user) if fix and not dry_run else survey(path, policy, user)
    findings = settle_baseline(policy, found.findings, write=write_baseline, only_static=True)
    print(render(findings, style, path), end="")
    if dry_run:
        for repair in plan_repairs(findings, path):
            click.echo(f"{render_repair(repair, path)}\n", err=style != "text")
    if not found.handlers and all(finding.severity == "warning" for finding in findings):
        message = f"No hooks in {path}. Looked in {', '.join(found.looked)}."
        click.echo(printable(message), err=style != "text")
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
                    click.echo(printable(f"fixed {path / one.file}:{one.line} [{one.rule.id}]"), err=True)
            policy.forget_files()
            found = survey(path, policy, user)
    return found
