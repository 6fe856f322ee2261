"""hookproof conform --fuzz"""

import click
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.cells import Options
from hookproof.cli.running import conclude, print_report, watching
from hookproof.fuzz.scenes import GENERATORS
from hookproof.fuzz.search import Search, Trial
from hookproof.implementation import Implementation, load_implementation
from hookproof.plan import Plan
from hookproof.runner import Run, open_stations
from hookproof.suite import Suite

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
    left_out = [suite.name for suite in suites if suite.name not in GENERATORS]
    suites = [suite for suite in suites if suite.name in GENERATORS]
    if not suites:
        raise click.UsageError(f"--fuzz has generators for {' and '.join(GENERATORS)} only")
    if left_out:
        click.echo(f"Not fuzzed, for want of a generator: {', '.join(left_out)}", err=True)
    plan = Plan(subject=implementation.name, jobs=[], implementation=implementation, suites=suites)
    reference = replace(plan, implementation=load_implementation(None, [suite.name for suite in suites]))
    trials: list[Trial] = []
    with (
        open_stations(plan, cells, options) as stations,
        open_stations(reference, cells[:1], replace(options, timeout=None)) as (oracle,),
        watching(style, fuzz * len(suites) * len(stations)) as on_result,
    ):
        for trial in (one for suite in suites for one in Search(suite, seed, oracle, stations).trials(fuzz)):
            trials.append(trial)
            for result in trial.results:
                on_result(result)
            if trial.failure:
                break
    run = Run(
        plan=replace(plan, jobs=[trial.job for trial in trials]),
        options=options,
        cells=sorted(station.proof for station in stations),
        results=[result for trial in trials for result in trial.results],
        records={},
    )
    path = click.get_current_context().params["impl"]
    print_report(run, style, ["hookproof", "conform", *([str(path)] if path else []), f"--cases={_SAVE_AS}"])
    if trials[-1].failure:
        click.echo(
            f"\n# Save this as {_SAVE_AS} to rerun it.\n{trials[-1].case_file}", nl=False, err=style != "text"
        )
    return conclude(run, style, None, None)
