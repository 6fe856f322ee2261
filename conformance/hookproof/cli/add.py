"""hookproof add"""

from pathlib import Path

import click

from hookproof.cli.installing import carry_out, dry_run_flag, local_flag, open_installation
from hookproof.install.first_firing import fire_once, first_event_of, obstacle, takes_command
from hookproof.install.missing_program import why_unstartable
from hookproof.reports.failures import explain
from hookproof.util.masking import masked
from hookproof.util.text import printable


class _WithCommand(click.Command):
    """click drops the `--`, and could then not tell PATH from the first word of COMMAND."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["words"] = args[end + 1 :]
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- COMMAND]"]


@click.command("add", cls=_WithCommand)
@click.argument("name")
@click.argument("path", default=".", type=click.Path(path_type=Path))
@local_flag
@dry_run_flag
@click.option("--whole-commands", is_flag=True, help="For audit: log commands unmasked, secrets and all.")
def command(name: str, path: Path, local: bool, dry_run: bool, whole_commands: bool, words: list[str]) -> int:
    """Install a reference hook and merge its settings.

    NAME is formatter, gate, guard, audit, stop-gate, stop-loop or rules. The new handler is then fired once
    in a throw-away tree. None of your own hooks or commands is run. An unedited copy from an earlier
    release is replaced.

    \b
    Examples:
      hookproof add guard
      hookproof add formatter --dry-run
      hookproof add stop-gate --local -- npm test
    """
    with open_installation(name, path, local) as installation:
        _check_words(name, words)
        if whole_commands and name != "audit":
            raise click.UsageError("--whole-commands is for audit")
        arguments = ["--whole-commands"] if whole_commands else words
        carry_out(installation, installation.to_add(arguments), dry_run)
    if dry_run:
        return 0
    if failure := obstacle(installation):
        click.echo(
            printable(f"The hook is installed but switched off: {failure.file}:{failure.line}: {failure}")
        )
        return 1
    if words and (cause := why_unstartable(words, path)):
        click.echo(printable(masked(f"The hook is installed but cannot run your command: {cause}")))
        return 1
    result = fire_once(name, installation)
    if result.status != "pass":
        click.echo(
            f"The hook is installed but does not work here:\n{explain(result, None, 'hookproof test')}"
        )
        return 1
    click.echo(f"Alive: in a throw-away tree, {first_event_of(name).about}")
    return 0


def _check_words(name: str, words: list[str]) -> None:
    if takes_command(name) and not "".join(words).strip():
        raise click.UsageError(f"{name} needs the command to run, as in: hookproof add {name} -- npm test")
    if words and not takes_command(name):
        raise click.UsageError(f"{name} takes no COMMAND")
    if any("\ud800" <= char <= "\udfff" for word in words for char in word):
        raise click.UsageError("COMMAND is not UTF-8")
