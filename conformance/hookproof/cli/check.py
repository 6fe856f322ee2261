"""hookproof check"""

from pathlib import Path

import click

from hookproof.check.policy import Policy
from hookproof.check.rulebook import RULES
from hookproof.cli.checking import check, trial_rules
from hookproof.cli.policy_flags import policy_flags
from hookproof.cli.user_flag import user_flag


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
    return check(
        path, policy, user=user, fix=fix, dry_run=dry_run, write_baseline=write_baseline, style=style
    )
