"""hookproof check"""

from pathlib import Path

import click

from hookproof.check.checker import survey
from hookproof.check.fixes import apply_fixes
from hookproof.check.report import render, tally
from hookproof.check.table import manual
from hookproof.project.secrets import hide_secrets
from hookproof.util.text import count, printable

_MOST_ROUNDS = 50  # one fix can uncover, or overlap, another


@click.command("check")
@click.argument("path", default=".", type=click.Path(path_type=Path))
@click.option("--user", is_flag=True, help="Also read ~/.claude.")
@click.option("--fix", is_flag=True, help="Apply the mechanical fixes.")
@click.option("--ignore", metavar="RULE[:GLOB]", multiple=True, help="Switch a rule off. Repeatable.")
@click.option("--rules", is_flag=True, help="Describe every rule, and exit.")
@click.option("--format", "style", type=click.Choice(["text", "json", "sarif"]), default="text")
def command(path: Path, user: bool, fix: bool, ignore: tuple[str, ...], rules: bool, style: str) -> int:
    """Find faults in hooks, without running them.

    PATH is a project, a plugin or a marketplace. Errors make the exit code 1; warnings do not.

    \b
    Examples:
      hookproof check
      hookproof check my-plugin --fix
      hookproof check --format sarif > hookproof.sarif
    """
    if rules:
        print(manual(), end="")
        return 0
    hide_secrets(path, user=user, in_subfolders=False)
    found = survey(path, user, ignore)
    for _ in range(_MOST_ROUNDS if fix else 0):
        if not (fixed := apply_fixes(found.findings, path)):
            break
        for finding in fixed:
            click.echo(printable(f"fixed {path / finding.file}:{finding.line} [{finding.rule}]"), err=True)
        found = survey(path, user, ignore)
    print(render(found.findings, style, path), end="")
    if not found.handlers and not found.findings:
        message = f"No hooks in {path}. Looked in {', '.join(found.looked)}."
        click.echo(printable(message), err=style != "text")
    elif style == "text":
        print(f"{count(len(found.handlers), 'handler')}: {tally(found.findings)}")
    return int(any(finding.severity == "error" for finding in found.findings))
