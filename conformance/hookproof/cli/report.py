"""hookproof report"""

import re
import sys
from collections.abc import Callable
from pathlib import Path

import click

from hookproof.cli.bundles import signers_flag, undamaged
from hookproof.reports.badge import badge
from hookproof.reports.html import html_report
from hookproof.reports.markdown import markdown_report
from hookproof.reports.verdict import RunVerdict
from hookproof.util.files import refuse_to_replace, write_atomically

_RENDERERS: dict[str, Callable[[list[RunVerdict]], str]] = {
    "html": html_report,
    "markdown": markdown_report,
    "svg": badge,
}
_BY_SUFFIX = {".md": "markdown", ".svg": "svg"}
# How each kind of report starts.
_STARTS = {
    "html": re.compile(rb"\s*<!doctype html>.*<title>hookproof: ", re.DOTALL),
    "markdown": re.compile(rb"(\|.*\n|\n)*## \S+ (Passed|Failed).*\n\n\d+ passed, "),
    "svg": re.compile(rb'\s*<svg [^>]*aria-label="hookproof: '),
}


@click.command("report")
@click.argument("bundles", metavar="BUNDLE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option(
    "--format", "style", type=click.Choice(["html", "markdown", "svg"]), help="Default: from FILE, else html."
)
@click.option(
    "-o", "--output", type=click.Path(dir_okay=False, path_type=Path), metavar="FILE", help="Default: stdout."
)
@signers_flag
def command(bundles: tuple[Path, ...], style: str | None, output: Path | None, signers: Path | None) -> int:
    """Render evidence as a page, a Markdown summary or a badge. Several bundles stand side by side.

    \b
    Examples:
      hookproof report evidence.zip -o report.html
      hookproof report evidence.zip --format markdown >> "$GITHUB_STEP_SUMMARY"
    """
    verdicts = [undamaged(path, signers).verdict for path in bundles]
    suffix = output.suffix if output else ""
    style = style or _BY_SUFFIX.get(suffix, "html")
    page = _RENDERERS[style](verdicts).encode()
    if output:
        refuse_to_replace(output, f"{style} report of hookproof", _STARTS[style].match)
        write_atomically(output, page)
    else:
        sys.stdout.buffer.write(page)
    return 0
