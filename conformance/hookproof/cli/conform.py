"""hookproof conform"""

from pathlib import Path

import click

from hookproof.backends.backend import Cell
from hookproof.cli.cell_flags import cell_flags
from hookproof.cli.running import conclude, evidence_flag, keyword_flag, print_report, sign_flag, watching
from hookproof.conform.implementation import Implementation, layout_hint
from hookproof.conform.planning import choose_suites, plan_suites
from hookproof.engine.options import Options
from hookproof.engine.runner import Run, run_plan
from hookproof.util.text import announce


@click.command("conform")
@click.argument("impl", required=False, type=click.Path(path_type=Path))
@click.option(
    "--suite",
    "names",
    metavar="NAME|FOLDER",
    multiple=True,
    help="A hook's suite, protocol, or with a / a folder of your own. Repeatable.",
)
@click.option(
    "--set",
    "sets",
    metavar="NAME",
    multiple=True,
    help="A part of the suite. The formatter has 24, 33, 38 and launch.",
)
@click.option(
    "--cases",
    "case_files",
    type=click.Path(path_type=Path),
    multiple=True,
    metavar="FILE",
    help="Add these cases to the suite.",
)
@click.option("--strict", is_flag=True, help="A missed SHOULD fails.")
@keyword_flag
@cell_flags()
@click.option(
    "--fuzz", type=click.IntRange(1, 1_000_000), metavar="N", help="Compare with the reference on N inputs."
)
@click.option("--seed", type=int, default=0, metavar="S", help="Of --fuzz.")
@click.option("--format", "style", type=click.Choice(["text", "jsonl", "junit"]), default="text")
@evidence_flag
@sign_flag
def command(
    impl: Path | None,
    names: tuple[str, ...],
    sets: tuple[str, ...],
    case_files: tuple[Path, ...],
    keyword: str | None,
    cells: list[Cell],
    options: Options,
    fuzz: int | None,
    seed: int,
    style: str,
    evidence: Path | None,
    key: Path | None,
) -> int:
    """Judge an implementation against the specs.

    IMPL is a script, or a folder with an implementation.toml. Left out, it is the reference hooks.
    The cells default to this machine's /bin/sh, both modes and the running Python.

    \b
    Examples:
      hookproof conform format_json.js --suite formatter
      hookproof conform my_hook.sh --suite ./my-suite
      hookproof conform --set 38 --containers --evidence evidence.zip
    """
    if fuzz and (sets or keyword or evidence):
        raise click.UsageError("--fuzz makes its own cases, so it goes without --set, -k and --evidence")
    implementation, suites = choose_suites(impl, names, sets)
    if case_files and (len(suites) > 1 or sets or fuzz):
        raise click.UsageError("--cases adds to one whole suite: name it with --suite")
    suites = [suites[0].extended(case_files)] if case_files else suites
    if fuzz:
        from hookproof.cli.fuzzing import fuzz_command

        return fuzz_command(implementation, suites, cells, options, fuzz, seed, style)
    if not implementation.hooks and not click.get_current_context().params["mode"]:
        cells = [cell for cell in cells if cell.mode == "normal"]  # -O changes nothing about Claude Code
    plan = plan_suites(implementation, suites, sorted(set(sets)), keyword)
    with watching(style, len(plan.cases) * len(cells)) as on_result:
        run = run_plan(plan, cells, options, on_result)
    print_report(
        run,
        style,
        ["hookproof", "conform", *([str(impl)] if impl else []), *(f"--cases={path}" for path in case_files)],
    )
    _hint_at_the_layout(implementation, run)
    return conclude(run, style, evidence, key)


def _hint_at_the_layout(implementation: Implementation, run: Run) -> None:
    failed = {result.group for result in run.results if result.status == "fail"}
    hints = [layout_hint(hook) for suite, hook in implementation.hooks.items() if suite in failed]
    for hint in dict.fromkeys(filter(None, hints)):
        announce(hint)
