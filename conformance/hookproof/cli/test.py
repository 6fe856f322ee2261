"""hookproof test"""

from pathlib import Path

import click
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.backends.nesting import NESTED_NOTE, is_nested
from hookproof.check.finding import Finding
from hookproof.check.policy import Policy
from hookproof.cli.cell_flags import cell_flags
from hookproof.cli.policy_flags import policy_flags, settle_baseline
from hookproof.cli.running import conclude, evidence_flag, keyword_flag, print_report, sign_flag, watching
from hookproof.engine.options import Options
from hookproof.engine.runner import open_cells
from hookproof.project import CASES_FOLDER
from hookproof.reports.findings import render, tally
from hookproof.reports.terminal import paint
from hookproof.trials.project_run import Outcome, ProjectRun
from hookproof.util.text import count, printable


@click.command("test")
@click.argument("path", default=".", type=click.Path(path_type=Path))
@click.option(
    "--cases",
    "files",
    type=click.Path(path_type=Path),
    metavar="FILE",
    multiple=True,
    help=f"Use this case file, and not {CASES_FOLDER}/*.toml. Repeatable.",
)
@click.option("--init", is_flag=True, help=f"Write starter cases to {CASES_FOLDER}/hooks.toml.")
@click.option("--save", is_flag=True, help=f"Add the calls that findings list to {CASES_FOLDER}/guards.toml.")
@policy_flags
@keyword_flag
@cell_flags(["normal"])
@click.option("--format", "style", type=click.Choice(["text", "json", "sarif", "junit"]), default="text")
@evidence_flag
@sign_flag
def command(
    path: Path,
    files: tuple[Path, ...],
    init: bool,
    save: bool,
    policy: Policy,
    write_baseline: bool,
    keyword: str | None,
    cells: list[Cell],
    options: Options,
    style: str,
    evidence: Path | None,
    key: Path | None,
) -> int:
    """Check a project's or plugin's hooks, launch each under awkward conditions, and run your own cases.

    Hooks run in a sandbox: they change nothing real, and reach no network.
    For -k, the ids are `check`, `trial/EVENT/N` and `FILE/CASE`.

    \b
    Examples:
      hookproof test
      hookproof test --init
      hookproof test my-plugin --containers --evidence evidence.zip
    """
    if is_nested():
        click.echo(f"hookproof: {NESTED_NOTE}", err=style != "text")
        return 0
    project_run = ProjectRun(path, files, keyword, policy)
    if init:
        return _init(project_run, cells[0], options)
    with watching("text", len(project_run.cases) * len(cells)) as on_result:
        outcome = project_run.run(cells, options, on_result)
    findings = settle_baseline(policy, outcome.findings, write=write_baseline)
    run, rerun = outcome.run, ["hookproof", "test", str(path), *(f"--cases={file}" for file in files)]
    if style == "junit":
        print_report(run, style, rerun)
    elif style == "text":
        _print_text(project_run, outcome, findings, rerun)
    else:
        click.echo(render([*findings, *outcome.failed_cases], style, path), nl=False)
    if save:
        _save(project_run, outcome, findings)
    if evidence:
        from hookproof.evidence.recording import as_recorded

        run = as_recorded(run, project_run, cells)
    conclude(run, style, evidence, key)
    return int(policy.fails(findings) or bool(outcome.failed_cases))


def _init(project_run: ProjectRun, cell: Cell, options: Options) -> int:
    from hookproof.trials.starters import write_starters

    file = project_run.path / CASES_FOLDER / "hooks.toml"
    with open_cells(project_run.plan, [cell], replace(options, claude=None)) as (opened,):
        names = write_starters(file, project_run.own_targets, opened)
    click.echo(
        printable(f"Wrote {count(len(names), 'case')} to {file}. Read them, then run `hookproof test`.")
    )
    return 0


def _save(project_run: ProjectRun, outcome: Outcome, findings: list[Finding]) -> None:
    from hookproof.trials.proposals import save_proposed

    file = project_run.path / CASES_FOLDER / "guards.toml"
    trials = [trial for trial in outcome.trials if trial.target in project_run.own_targets]
    names = save_proposed(file, trials, findings)
    click.echo(printable(f"Added {count(len(names), 'case')} to {file}."), err=True)


def _print_text(project_run: ProjectRun, outcome: Outcome, findings: list[Finding], rerun: list[str]) -> None:
    click.echo(render(findings, "text", project_run.path), nl=False, color=None)
    if outcome.cases.results:
        print_report(outcome.cases, "text", rerun)
    if len(project_run.cases) < len(project_run.plan.cases):
        colour = "red" if any(finding.severity == "error" for finding in findings) else "green"
        handlers = count(len(project_run.targets), "command handler")
        line = f"{tally(findings)}; {outcome.tried} of {handlers} tried"
        click.echo(paint(line, colour, bold=True), color=None)
