"""hookproof test"""

from pathlib import Path

import click
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.backends.nesting import NESTED_NOTE, is_nested
from hookproof.cli.cell_flags import cell_flags
from hookproof.cli.running import conclude, evidence_flag, keyword_flag, print_report, sign_flag, watching
from hookproof.engine.options import Options
from hookproof.engine.runner import open_cells
from hookproof.project import CASES_FOLDER
from hookproof.project.examination import Examination, Outcome
from hookproof.project.recorded import RecordedProject
from hookproof.reports.findings import render, tally
from hookproof.reports.terminal import paint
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
@click.option("--ignore", metavar="RULE[:GLOB]", multiple=True, help="Switch a rule off. Repeatable.")
@keyword_flag
@cell_flags(["normal"])
@click.option("--format", "style", type=click.Choice(["text", "json", "sarif", "junit"]), default="text")
@evidence_flag
@sign_flag
def command(
    path: Path,
    files: tuple[Path, ...],
    init: bool,
    ignore: tuple[str, ...],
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
    examination = Examination(path, files, keyword, ignore)
    if init:
        return _init(examination, cells[0], options)
    with watching("text", len(examination.cases) * len(cells)) as on_result:
        outcome = examination.run(cells, options, on_result)
    run, rerun = outcome.run, ["hookproof", "test", str(path), *(f"--cases={file}" for file in files)]
    if style == "junit":
        print_report(run, style, rerun)
    elif style == "text":
        _print_text(examination, outcome, rerun)
    else:
        of_cases = [*examination.failed_cases(outcome.cases), *examination.unreached(outcome.cases)]
        click.echo(render([*outcome.findings, *of_cases], style, path), nl=False)
    if evidence:
        # Not under its folder's name, which differs from one checkout to the next.
        run = replace(
            run, plan=replace(run.plan, subject=RecordedProject("the project", examination.attachments()))
        )
    return conclude(run, style, evidence, key)


def _init(examination: Examination, cell: Cell, options: Options) -> int:
    from hookproof.project.starters import write_starters

    file = examination.path / CASES_FOLDER / "hooks.toml"
    subjects = [subject for subject in examination.subjects if subject.project is examination.project]
    with open_cells(examination.plan, [cell], replace(options, claude=None)) as (opened,):
        names = write_starters(file, subjects, opened)
    click.echo(
        printable(f"Wrote {count(len(names), 'case')} to {file}. Read them, then run `hookproof test`.")
    )
    return 0


def _print_text(examination: Examination, outcome: Outcome, rerun: list[str]) -> None:
    findings = [*outcome.findings, *examination.unreached(outcome.cases)]
    click.echo(render(findings, "text", examination.path), nl=False, color=None)
    if outcome.cases.results:
        print_report(outcome.cases, "text", rerun)
    if len(examination.cases) < len(examination.plan.cases):
        colour = "red" if any(finding.severity == "error" for finding in findings) else "green"
        handlers = count(len(examination.subjects), "command handler")
        line = f"{tally(findings)}; {outcome.tried} of {handlers} tried"
        click.echo(paint(line, colour, bold=True), color=None)
