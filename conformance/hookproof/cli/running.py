"""Report a run as it goes and write its evidence: what `conform` and `test` have in common."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click
import msgspec

from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.reports.terminal import progress
from hookproof.util.errors import HookproofError
from hookproof.util.text import count


def _writable(ctx: click.Context, param: click.Parameter, path: Path | None) -> Path | None:
    """Find out now, and not after a long run."""
    if path is not None:
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not (folder.is_dir() and os.access(folder, os.W_OK)):
            raise HookproofError(f"{path}: cannot write: {folder} is no folder that you may write to")
    return path


def _has_a_bundle(ctx: click.Context, param: click.Parameter, key: Path | None) -> Path | None:
    if key and not ctx.params.get("evidence"):
        raise click.UsageError("--sign needs --evidence")
    if evidence := ctx.params.get("evidence"):  # click calls this with or without a key
        from hookproof.evidence.bundle import make_way

        make_way(evidence, signed=key is not None)
    return key


keyword_flag = click.option("-k", "keyword", metavar="TEXT", help="Only cases whose id holds TEXT.")
evidence_flag = click.option(
    "--evidence",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.zip",
    callback=_writable,
    is_eager=True,  # so that --sign can see it
    help="Record the run in a bundle that `verify` checks.",
)
sign_flag = click.option(
    "--sign",
    "key",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="KEY",
    callback=_has_a_bundle,
    help="Sign the bundle with this SSH key, into FILE.zip.sig.",
)


@contextmanager
def watching(style: str, total: int) -> Iterator[Callable[[Result], None]]:
    """What to do with each result: print its line for `jsonl`, and move the progress bar otherwise."""
    if style == "jsonl":
        yield _print_line
    else:
        with progress(total) as advance:
            yield lambda _: advance()


def print_report(run: Run, style: str, command: list[str]) -> None:
    """`command` is the start of the one that reruns a case."""
    if style == "jsonl":
        _print_line(Summary.of(run.results))
    elif style == "junit":
        from hookproof.reports.junit import junit

        sys.stdout.buffer.write(junit(run, command))
    else:
        from hookproof.reports.run_text import text_report

        click.echo(text_report(run, command), color=None)


def conclude(run: Run, style: str, evidence: Path | None, key: Path | None) -> int:
    """Write the evidence, and give the exit code."""
    if evidence is not None:
        from hookproof.evidence.bundle import write_bundle
        from hookproof.evidence.signing import signature_of

        digest = write_bundle(run, evidence, key).sha256
        click.echo(f"Evidence: {evidence}\nSHA-256: {digest}", err=style != "text")
        if key:
            click.echo(f"Signature: {signature_of(evidence)}", err=style != "text")
    summary = Summary.of(run.results)
    if unjudged := [result for result in run.results if result.is_unjudged]:
        names = list(dict.fromkeys(result.id for result in unjudged))
        others = f" and {count(len(names) - 1, 'other case')}" if len(names) > 1 else ""
        raise HookproofError(f"{names[0]}{others}: {unjudged[0].reason}")
    if not summary.judged:
        raise HookproofError("every case was skipped, so nothing was judged")
    return 0 if summary.holds else 1


def _print_line(record: Result | Summary) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(record), indent=0) + b"\n")
    sys.stdout.buffer.flush()
