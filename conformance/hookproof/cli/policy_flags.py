"""The flags of `check` and `test` that say which findings count."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from hookproof.check.baseline import BASELINE_FILE
from hookproof.check.policy import load_policy
from hookproof.cli.checking import trial_rules
from hookproof.project.secrets import hide_secrets
from hookproof.util.errors import HookproofError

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


def policy_flags(command: Callable[..., int]) -> Callable[..., int]:
    """Add the flags to a command with a `path`, which gets them as `policy` and `write_baseline`."""

    @wraps(command)
    def with_policy(ignore: tuple[str, ...], strict: bool, baseline: Path | None, **given: Any) -> int:
        if baseline and not baseline.exists() and not given["write_baseline"]:
            raise HookproofError(f"{baseline}: no such file; `--write-baseline` makes it")
        hide_secrets(given["path"], user=given["user"], in_subfolders=False)  # an error may quote the policy
        policy = load_policy(given["path"], ignore, trial_rules, strict=strict, baseline=baseline)
        return command(policy=policy, **given)

    for flag in reversed(_FLAGS):
        flag(with_policy)
    return with_policy
