"""hookproof verify"""

from collections.abc import Iterator
from pathlib import Path

import click
from msgspec.structs import replace

from hookproof.cli.choices import default_workers
from hookproof.cli.running import watching
from hookproof.engine.results import Summary
from hookproof.engine.runner import Run, run_plan
from hookproof.evidence.bag import DamagedError, digest
from hookproof.evidence.bundle import Bundle, open_bundle
from hookproof.evidence.comparing import cell_of, changed_statuses
from hookproof.evidence.contents import sources
from hookproof.reports.grid import grid
from hookproof.reports.terminal import paint
from hookproof.reports.text import grid_text
from hookproof.reports.wording import scope, setting
from hookproof.suites.suite import shipped_suite, suite_names
from hookproof.util.errors import HookproofError
from hookproof.util.text import count, printable

_SHOWN = 20


@click.command("verify")
@click.argument("bundle", type=click.Path(path_type=Path))
@click.option(
    "--signers",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Require BUNDLE.sig to be by someone in this OpenSSH allowed-signers file.",
)
@click.option(
    "--rerun", is_flag=True, help="Run the bundled implementation again, in containers, and compare."
)
@click.option("--image", metavar="NAME", help="The image for --rerun.")
def command(bundle: Path, signers: Path | None, rerun: bool, image: str | None) -> int:
    """Check an evidence ZIP, and say what it proves. Runs nothing without --rerun.

    \b
    Examples:
      hookproof verify evidence.zip
      hookproof verify evidence.zip --signers allowed_signers --rerun
    """
    try:
        opened = open_bundle(bundle, signers)
    except DamagedError as damage:
        return _verdict(bundle, list(damage.args))
    run = opened.run
    click.echo(printable("\n".join(_claims(opened))))
    click.echo(f"\n{grid_text(grid(run), run.cells)}\n\n{Summary.of(run.results)}")
    problems = opened.gaps + list(_failures(run))
    if rerun and not opened.gaps:
        problems += _rerun(run, image)
    return _verdict(bundle, problems)


def _claims(bundle: Bundle) -> Iterator[str]:
    run, files = bundle.run, sources(bundle.run)
    yield f"SHA-256  {bundle.sha256}"
    if bundle.signer:
        yield f"Signed   by {bundle.signer}"
    yield f"Judged   {_one_line(run.plan.subject.name)}, {setting(run)}"
    yield from (f"         {digest(files[name])}  {name}" for name in sorted(files)[:_SHOWN])
    yield f"Against  {_one_line(scope(run))}"
    for suite in run.plan.suites:
        if suite.name not in suite_names() or suite.files != shipped_suite(suite.name).files:
            yield f"         its {_one_line(suite.name)} suite is NOT the one that this hookproof ships"


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _failures(run: Run) -> Iterator[str]:
    if not Summary.of(run.results).judged:
        yield "it judged nothing"
    for name in dict.fromkeys(result.id for result in run.results if result.status == "fail"):
        yield f"it records a failure: {name}"


def _rerun(run: Run, image: str | None) -> list[str]:
    run.plan.subject.needs(run.options)  # refuses, if it is only the record of a project
    if run.options.image and not image:  # a stranger's bundle does not get to choose what is pulled
        raise HookproofError(
            f"it was made with --image {run.options.image}; give that flag if you trust the image"
        )
    cells = list(dict.fromkeys(map(cell_of, run.cells)))
    for shell in {cell.shell for cell in cells} - {"dash", "bash"}:
        raise HookproofError(f"it was made with {shell} as /bin/sh; containers have dash or bash")
    claude = run.claude.version if run.claude else None
    options = replace(run.options, containers=True, image=image, claude=claude, workers=default_workers())
    with watching("text", len(cells) * len(run.plan.cases)) as on_result:
        again = run_plan(run.plan, cells, options, on_result)
    click.echo(f"Rerun in {count(len(cells), 'container')}: {Summary.of(again.results)}")
    return [
        f"{name} is recorded as {was}, but the rerun gave {now} [{', '.join(where)}]"
        for (name, was, now), where in changed_statuses(run, again).items()
        if (was, now) != ("skip", "pass")
    ]


def _verdict(bundle: Path, problems: list[str]) -> int:
    if not problems:
        click.echo(
            paint(
                printable(f"VERIFIED: {bundle} is whole and complete, and records no failure"),
                "green",
                bold=True,
            )
        )
        return 0
    more = [f"and {len(problems) - _SHOWN} more"] if len(problems) > _SHOWN else []
    click.echo(paint(printable(f"REJECTED: {bundle}"), "red", bold=True))
    click.echo("\n".join(f"  {printable(_one_line(problem))}" for problem in problems[:_SHOWN] + more))
    return 1
