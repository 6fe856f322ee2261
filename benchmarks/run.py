"""Print the speed table: each command beside its baseline, timed in turns in this one run."""

import os
import platform
import sys
import tempfile
from pathlib import Path

import click
import workloads


@click.command(help=__doc__)
@click.argument("groups", nargs=-1, type=click.Choice(list(workloads.GROUPS)))
@click.option(
    "--seconds", default=3.0, show_default=True, help="To spend on a row; ten times that to reach 3 turns."
)
def main(groups: tuple[str, ...], seconds: float) -> None:
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # `python3` is this Python for both sides, and never a version manager's slow shim.
    os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    machine = f"{os.cpu_count()} cores, {platform.system()} {platform.machine()}"
    print(f"{machine}, Python {platform.python_version()}")
    for group in groups or workloads.GROUPS:
        print(f"\n### {group}\n")
        print("| Work | Time | Peak MiB | Baseline | Time | Ratio | Target | Turns |\n" + "| --- " * 8 + "|")
        with tempfile.TemporaryDirectory() as folder:
            os.environ["TMPDIR"] = folder
            for row in workloads.GROUPS[group](Path(folder)):
                print(f"| {' | '.join(row.measure(seconds))} |", flush=True)


if __name__ == "__main__":
    main()
