"""Find the command, and run it."""

from importlib import import_module

import click

from hookproof import __version__

COMMANDS = {
    "test": "Check the hooks, send them made-up events, and run your own cases.",
    "check": "Find faults in hooks, without running them.",
    "list": "Show the hooks, where each comes from, and which never run.",
    "fire": "Send one event, and explain what Claude Code would do.",
    "replay": "Send the events of your real sessions through today's hooks.",
    "add": "Install one of the reference hooks.",
    "remove": "Undo `hookproof add`.",
    "conform": "Judge an implementation against a spec.",
    "mutate": "Break hooks in small ways, and show what their cases miss.",
    "verify": "Check an evidence ZIP, and say what it shows.",
    "merge": "Join the bundles of cells that ran apart.",
    "report": "Render evidence as a page, a Markdown summary or a badge.",
    "diff": "Say what changed from one bundle to another.",
}


class LazyGroup(click.Group):
    """Its `commands` are only names, from which click suggests one for a mistyped command."""

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"hookproof.cli.{cmd_name}").command if cmd_name in COMMANDS else None


@click.group(
    cls=LazyGroup,
    commands=[click.Command(name) for name in COMMANDS],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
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
