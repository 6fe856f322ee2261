"""hookproof test"""

import json
import os
import sys
from pathlib import Path

import click
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.backends.nesting import NESTED_NOTE, is_nested
from hookproof.check.finding import Finding
from hookproof.check.policy import Policy
from hookproof.claude.protocol.handlers import FUNCTION
from hookproof.cli.cell_flags import cell_flags
from hookproof.cli.checking import settle_baseline
from hookproof.cli.notes import print_notes
from hookproof.cli.policy_flags import policy_flags
from hookproof.cli.running import conclude, evidence_flag, keyword_flag, print_report, sign_flag
from hookproof.cli.user_flag import user_flag
from hookproof.engine.options import Options
from hookproof.engine.results import Result
from hookproof.engine.runner import Run
from hookproof.project import CASES_FOLDER
from hookproof.reports.accounts import account_as_json, accounts_as_text
from hookproof.reports.findings import as_json, render, tally
from hookproof.reports.terminal import paint, ticking
from hookproof.trials.account import Account
from hookproof.trials.project_run import Interrupted, NoHooksError, Outcome, ProjectRun
from hookproof.util.errors import HookproofError
from hookproof.util.text import count, printable


def _put_own_environment_last(ctx: click.Context, param: click.Parameter, is_given: bool) -> None:
    """pre-commit puts the environment that it made for hookproof first, and with it another python3."""
    if is_given:
        own = os.path.realpath(os.path.dirname(sys.executable))
        folders = sorted(os.get_exec_path(), key=lambda folder: os.path.realpath(folder) == own)
        os.environ["PATH"] = os.pathsep.join(folders)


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
@click.option(
    "--own-environment-last",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_put_own_environment_last,
    help="Put hookproof's own environment last on the PATH, so that hooks get your python3.",
)
@user_flag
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
    user: bool,
    policy: Policy,
    write_baseline: bool,
    keyword: str | None,
    cells: list[Cell],
    options: Options,
    style: str,
    evidence: Path | None,
    key: Path | None,
) -> int:
    """Check a project's or plugin's hooks, send made-up events to each, and run your own cases.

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
    try:
        project_run = ProjectRun(path, files, keyword, policy, user)
    except NoHooksError as error:
        print_notes(error.folder)
        if style == "json" or (error.warnings and style != "junit"):
            _print_findings(error.warnings, [], style, path)
        raise
    if init:
        return _init(project_run, cells[0], options)
    options = replace(options, strict=policy.strict)  # so that a missed SHOULD fails
    rerun = ["hookproof", "test", str(path), *(f"--cases={file}" for file in files)]
    rerun += ["--user"] if user else []
    print_notes(project_run.survey.folder, on_the_real_cli=bool(options.claude))
    try:
        with ticking(project_run.progress):
            outcome = project_run.run(cells, options, lambda _: None)
    except Interrupted as stop:
        _report(project_run, stop.so_far, style, rerun, is_whole=False)
        raise
    outcome = replace(outcome, findings=settle_baseline(policy, outcome.findings, write=write_baseline))
    run, findings = outcome.run, outcome.findings
    _report(project_run, outcome, style, rerun, is_whole=True)
    if save:
        _save(project_run, outcome)
    if evidence:
        from hookproof.evidence.recording import as_recorded

        run = as_recorded(run, project_run, cells)
    conclude(run, style, evidence, key)
    has_failed = policy.fails([*findings, *outcome.failed_cases])
    was_tried = any(account.tried for account in outcome.accounts)
    if not (has_failed or was_tried or project_run.is_checked or project_run.cases):
        raise HookproofError("no handler could be tried, so nothing was judged")
    return int(has_failed)


def _init(project_run: ProjectRun, cell: Cell, options: Options) -> int:
    from hookproof.trials.starters import write_starters

    file = project_run.path / CASES_FOLDER / "hooks.toml"
    with ticking(project_run.progress):
        names = write_starters(file, project_run, cell, replace(options, claude=None))
    click.echo(
        printable(f"Wrote {count(len(names), 'case')} to {file}. Read them, then run `hookproof test`.")
    )
    return 0


def _save(project_run: ProjectRun, outcome: Outcome) -> None:
    from hookproof.trials.proposals import save_proposed

    file = project_run.path / CASES_FOLDER / "guards.toml"
    trials = [trial for trial in outcome.trials if trial.target in project_run.own_targets]
    names = save_proposed(file, trials, outcome.findings)
    click.echo(printable(f"Added {count(len(names), 'case')} to {file}."), err=True)


def _report(
    project_run: ProjectRun, outcome: Outcome, style: str, rerun: list[str], *, is_whole: bool
) -> None:
    path = project_run.path
    if style == "junit":
        print_report(_for_junit(outcome.run, project_run.policy.strict), style, rerun)
    elif style != "text":
        _print_findings([*outcome.findings, *outcome.failed_cases], outcome.accounts, style, path)
    else:
        has_trials = len(project_run.cases) < len(project_run.plan.cases)
        _print_findings(outcome.findings, outcome.accounts if has_trials else [], style, path)
        if outcome.cases.results:
            print_report(outcome.cases, "text", rerun)
        if has_trials:
            click.echo(_last_line(project_run, outcome, is_whole=is_whole), color=None)


def _print_findings(findings: list[Finding], accounts: list[Account], style: str, path: Path) -> None:
    if style == "json":
        report = {"findings": list(map(as_json, findings)), "handlers": list(map(account_as_json, accounts))}
        click.echo(json.dumps(report, indent=2))
        return
    click.echo(render(findings, style, path), nl=False, color=None)
    if style == "text" and accounts:
        click.echo(accounts_as_text(accounts, path), color=None)


def _for_junit(run: Run, is_strict: bool) -> Run:
    """A viewer knows no exit code, so what fails the run or is missing from it has to show."""
    results = [
        replace(one, status="fail") if is_strict and one.status == "warn" else one for one in run.results
    ]
    done = {(result.id, result.cell) for result in results}
    for cell in run.cells:
        waiting = [planned.id for planned in run.plan.cases if (planned.id, cell) not in done]
        results += [
            Result(id=name, status="skip", cell=cell, reason="the run ended first") for name in waiting
        ]
    return replace(run, results=results)


def _last_line(project_run: ProjectRun, outcome: Outcome, *, is_whole: bool) -> str:
    commands = [account for account in outcome.accounts if account.handler.type == "command"]
    functions = [account for account in outcome.accounts if account.handler.type == FUNCTION]
    shares = [_share(commands, "command handler")] if commands or not functions else []
    shares += [_share(functions, "function hook")] if functions else []
    line = f"{tally(outcome.findings)}; {' and '.join(shares)} tried"
    if not is_whole:
        line += " so far"
    if project_run.policy.fails(outcome.findings):
        return paint(line, "red", bold=True)
    all_were_tried = all(account.tried for account in (*commands, *functions))
    return paint(line, "green" if is_whole and all_were_tried else "yellow", bold=True)


def _share(accounts: list[Account], noun: str) -> str:
    return f"{sum(account.tried for account in accounts)} of {count(len(accounts), noun)}"
