"""hookproof conform --fuzz"""

from itertools import chain

import click
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.cli.running import conclude, print_report, watching
from hookproof.conform.fuzz.scenes import GENERATORS
from hookproof.conform.fuzz.search import Drawn, Search
from hookproof.conform.implementation import Implementation, load_implementation
from hookproof.conform.judged_implementation import JudgedImplementation
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.runner import Run, open_cells
from hookproof.suites.suite import Suite

_SAVE_AS = "fuzz.toml"


def fuzz_command(
    implementation: Implementation,
    suites: list[Suite],
    cells: list[Cell],
    options: Options,
    fuzz: int,
    seed: int,
    style: str,
) -> int:
    if options.claude:
        raise click.UsageError("--fuzz goes without --claude")
    left_out = [suite.argument for suite in suites if suite.argument not in GENERATORS]
    suites = [suite for suite in suites if suite.argument in GENERATORS]
    if not suites:
        raise click.UsageError(f"--fuzz has generators for {' and '.join(GENERATORS)} only")
    if left_out:
        click.echo(f"Not fuzzed, for want of a generator: {', '.join(left_out)}", err=True)
    subject = JudgedImplementation(implementation)
    plan = Plan(subject=subject, cases=[], suites=suites)
    reference = JudgedImplementation(load_implementation(None, suites))
    options = replace(options, names_the_sandbox=style == "text")  # else stderr is the case file
    for_the_oracle = replace(options, timeout=None, names_the_sandbox=False)
    drawn: list[Drawn] = []
    with (
        open_cells(plan, cells, options) as opened,
        open_cells(replace(plan, subject=reference), cells[:1], for_the_oracle) as (oracle,),
        watching(style, fuzz * len(suites) * len(opened)) as on_result,
    ):
        searches = [Search(suite, seed, subject, opened, reference, oracle) for suite in suites]
        for one in chain.from_iterable(search.cases(fuzz) for search in searches):
            drawn.append(one)
            for result in one.results:
                on_result(result)
            if one.failure:
                break
    run = Run(
        plan=replace(plan, cases=[one.planned for one in drawn]),
        options=options,
        cells=sorted(cell.proof for cell in opened),
        results=[result for one in drawn for result in one.results],
        records={},
    )
    path = click.get_current_context().params["impl"]
    print_report(run, style, ["hookproof", "conform", *([str(path)] if path else []), f"--cases={_SAVE_AS}"])
    if drawn[-1].failure:
        click.echo(
            f"\n# Save this as {_SAVE_AS} to rerun it.\n{drawn[-1].case_file}", nl=False, err=style != "text"
        )
    return conclude(run, style, None, None)
