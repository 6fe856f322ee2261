"""Find the command, and run it."""

from importlib import import_module

import click

from hookproof import __version__

COMMANDS = (
    "test",
    "check",
    "list",
    "fire",
    "replay",
    "add",
    "remove",
    "conform",
    "mutate",
    "verify",
    "merge",
    "report",
    "diff",
)


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"hookproof.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(
    cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, message="hookproof %(version)s")
def hookproof() -> None:
    """Prove that Claude Code hooks do what they should.

    Exit codes: 0 all holds, 1 a failure was found, 2 the job could not be done.

    \b
    Examples:
      hookproof test                       # will my hooks really fire, and really block?
      hookproof conform format_json.js     # does this port meet its spec?
    """


def run() -> int:
    try:
        code: int = hookproof.main(prog_name="hookproof", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return 2
    except click.Abort:
        raise KeyboardInterrupt from None
    return code
