"""The `hookproof` command."""

import gc
import sys

from hookproof import __version__


def main() -> None:
    """Importing click takes twice as long as starting Python, so the shortest jobs go without it."""
    if sys.argv[1:] == ["--version"]:
        print(f"hookproof {__version__}")
        return
    gc.set_threshold(200_000)  # imports and cases make many objects and no garbage
    from hookproof.cli.exit_codes import exit_with

    exit_with(_run_the_command)


def _run_the_command() -> int:
    command, *arguments = sys.argv[1:] or [""]
    has_flags = any(argument.startswith("-") for argument in arguments)
    if command == "check" and len(arguments) <= 1 and not has_flags:
        from hookproof.cli.checking import check_with_defaults

        return check_with_defaults(*arguments)
    if command in ("fire", "test", "conform") and "--containers" not in arguments:
        from hookproof.backends.local.keeper import start_ahead

        start_ahead()
    from hookproof.cli.main import run

    return run()


if __name__ == "__main__":
    main()
