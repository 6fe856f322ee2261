"""The flags of `check` and `test` that say which findings count."""

from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from hookproof.check.baseline import BASELINE_FILE
from hookproof.check.finding import Finding, Rule
from hookproof.check.policy import Policy, load_policy
from hookproof.util.errors import HookproofError
from hookproof.util.text import count, printable

_FLAGS = [
    click.option("--ignore", metavar="RULE[:GLOB]", multiple=True, help="Switch a rule off. Repeatable."),
    click.option("--strict", is_flag=True, help="Make warnings fail too."),
    click.option(
        "--baseline",
        type=click.Path(dir_okay=False, path_type=Path),
        metavar="FILE",
        help=f"Leave out the findings in this file, and not those in PATH/{BASELINE_FILE}.",
    ),
    click.option("--write-baseline", is_flag=True, help="Accept today's findings: put them in the baseline."),
]


def trial_rules() -> Iterable[Rule]:
    """Imported late, since `check` seldom needs them."""
    from hookproof.trials import catalogue

    return catalogue.rules()


def policy_flags(command: Callable[..., int]) -> Callable[..., int]:
    """Add the flags to a command with a `path`, which gets them as `policy` and `write_baseline`."""

    @wraps(command)
    def with_policy(ignore: tuple[str, ...], strict: bool, baseline: Path | None, **given: Any) -> int:
        if baseline and not baseline.exists() and not given["write_baseline"]:
            raise HookproofError(f"{baseline}: no such file; `--write-baseline` makes it")
        policy = load_policy(given["path"], ignore, trial_rules, strict=strict, baseline=baseline)
        return command(policy=policy, **given)

    for flag in reversed(_FLAGS):
        flag(with_policy)
    return with_policy


def settle_baseline(
    policy: Policy, findings: list[Finding], *, write: bool, only_static: bool = False
) -> list[Finding]:
    """The findings that are left to report. Says on stderr how many the baseline holds."""
    if write:
        policy.accept(only_static=only_static)
        findings = policy.apply(findings)
    if write or policy.accepted:
        held = count(len(policy.accepted), "finding")
        click.echo(printable(f"{held} left out, as accepted in {policy.baseline_file}"), err=True)
    return findings
