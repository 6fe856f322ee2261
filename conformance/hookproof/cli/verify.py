"""hookproof verify"""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from hookproof.cli.bundles import signers_flag
from hookproof.cli.cell_flags import sandbox_flags
from hookproof.cli.choices import choose_options
from hookproof.cli.running import watching
from hookproof.evidence.bag import DamagedError
from hookproof.evidence.bundle import Bundle, open_bundle
from hookproof.project.recorded import recorded_project
from hookproof.reports.verdict import RunVerdict
from hookproof.reports.verified import damage_text, verdict_text, what_was_judged
from hookproof.suites.loading import load_suite
from hookproof.util.errors import HookproofError


@click.command("verify")
@click.argument("bundle", type=click.Path(path_type=Path))
@click.option(
    "--suite",
    "suites",
    metavar="NAME|FOLDER",
    multiple=True,
    help="Require that it was judged against exactly this suite. Repeatable.",
)
@click.option(
    "--strict",
    is_flag=True,
    help="Fail if anything was filtered out, skipped, ignored, warned of or known to fail.",
)
@signers_flag
@click.option("--rerun", is_flag=True, help="Run it again, and compare each status.")
@click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="PATH",
    help="The checkout on which to rerun a bundle of `test`.",
)
@click.option("--image", metavar="NAME", help="The image for --rerun.")
@sandbox_flags
def command(
    bundle: Path,
    suites: tuple[str, ...],
    strict: bool,
    signers: Path | None,
    rerun: bool,
    project: Path | None,
    **rerun_flags: Any,
) -> int:
    """Check an evidence ZIP, and say what it shows and what it does not. Runs nothing without --rerun.

    \b
    Examples:
      hookproof verify evidence.zip
      hookproof verify evidence.zip --suite gate --strict --signers allowed_signers --rerun
      hookproof verify evidence.zip --rerun --project .
    """
    if project and not rerun:
        raise click.UsageError("--project needs --rerun")
    wanted = [load_suite(suite) for suite in suites]
    try:
        opened = open_bundle(bundle, signers, wanted)
    except DamagedError as damage:
        click.echo(damage_text(bundle, damage.args))
        return 1

    verdict = opened.verdict
    click.echo(what_was_judged(verdict))
    if rerun and not verdict.problems:
        verdict = _rerun(opened, project, rerun_flags)
    if strict:
        verdict = _strictly(verdict)
    click.echo(verdict_text(bundle, verdict))
    return 1 if verdict.tone == "fail" else 0


def _rerun(bundle: Bundle, checkout: Path | None, flags: dict[str, Any]) -> RunVerdict:
    from hookproof.evidence.rerunning import rerun_project, rerun_suites

    run = bundle.verdict.run
    recorded = recorded_project(run.plan)
    # Suites are rerun in containers, since the implementation and the cases are a stranger's.
    options = choose_options({**flags, "containers": run.options.containers or not recorded})
    with watching("text", len(run.results)) as on_result:
        if recorded and checkout:
            return rerun_project(bundle, recorded, checkout, options, on_result)
        if recorded:
            raise HookproofError("a bundle of `test` holds no copy of the project; name one with --project")
        if checkout:
            raise HookproofError("--project is for a bundle of `test`; this one holds its implementation")
        return rerun_suites(bundle.verdict, options, on_result)


def _strictly(verdict: RunVerdict) -> RunVerdict:
    unmet = [f"--strict allows nothing to be left out: {omission.text}" for omission in verdict.omissions]
    return replace(verdict, objections=verdict.objections + unmet)
