"""Find the command, run it, and turn what goes wrong into an exit code."""

import gc
import io
import os
import signal
import sys
from importlib import import_module

import click

from hookproof import __version__
from hookproof.executor.messages import ExecutorError
from hookproof.util.errors import HookproofError
from hookproof.util.text import printable

COMMANDS = (
    "test",
    "check",
    "list",
    "fire",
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


def run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    for number in (signal.SIGTERM, signal.SIGHUP):  # these clean up as Ctrl-C does
        if signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    gc.set_threshold(50_000)  # imports and cases make many objects and no garbage
    try:
        code = hookproof.main(prog_name="hookproof", standalone_mode=False)
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        code = 2
    except click.Abort:
        print("hookproof: interrupted", file=sys.stderr)
        code = 130
    except (HookproofError, ExecutorError, OSError) as error:
        print(f"hookproof: {printable(str(error))}", file=sys.stderr)
        if isinstance(error, OSError):  # stdout itself may be what failed; do not try it again on exit
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        code = 2
    gc.freeze()  # spares the collection on exit
    sys.exit(code)
