"""The `hookproof` command."""

import sys

from hookproof import __version__


def main() -> None:
    if sys.argv[1:] == ["--version"]:  # importing click alone takes three times as long as starting Python
        print(f"hookproof {__version__}")
        return
    from hookproof.cli.main import run

    run()


if __name__ == "__main__":
    main()
