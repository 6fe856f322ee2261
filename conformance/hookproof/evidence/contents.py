"""The files in a bundle that record a run: written from one, and read back into one."""

from msgspec import Struct
from msgspec.structs import asdict, replace

from hookproof import __version__
from hookproof.conform.implementation import Hook, Implementation
from hookproof.conform.planning import binding_ids, implementation_of, plan_suites
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.proof import Host, Proof, System
from hookproof.engine.records import Record
from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.evidence.bag import DamagedError
from hookproof.evidence.entries import Files, below, decoded, decoded_lines, lines, pretty, within
from hookproof.evidence.project_files import project_files, project_plan
from hookproof.project.recorded import recorded_project
from hookproof.suites.suite import Suite
from hookproof.util.errors import HookproofError

FORMAT = 2


class _RecordedCell(Proof, frozen=True):
    system: System | None = None

    @property
    def proof(self) -> Proof:
        return Proof(self.shell, self.mode, self.python, self.driver)


class About(Struct, kw_only=True):
    """run.json: what was asked for, and what each cell saw of itself. Format 1 lacks those with a default."""

    format: int
    hookproof: str
    subject: str
    suites: list[str]
    sets: list[str]
    keyword: str | None
    deselected: list[str] = []  # by pytest
    strict: bool
    containers: bool
    image: str | None
    execute: bool = False
    timeout: float | None
    claude: Host | None
    cells: list[_RecordedCell]
    hooks: dict[str, Hook]
    executable: list[str]
    known_failures: dict[str, str]
    cases: list[str]


class _Numbered(Struct):
    format: int


class _CellRecord(Struct):
    cell: Proof
    record: Record


def files_of(run: Run) -> dict[str, bytes]:
    results = [replace(result, kept="") for result in run.results]
    records = [_CellRecord(cell, record) for cell in run.cells for record in run.records.get(cell, [])]
    return {
        **sources(run),
        **suite_files(run),
        "run.json": pretty(about_of(run)),
        "results.jsonl": lines([*results, Summary.of(results)]),
        "launch-records.jsonl": lines(records),
    }


def about_of(run: Run) -> About:
    plan, options = run.plan, run.options
    implementation = implementation_of(plan) or Implementation(plan.subject.name, {}, {})
    return About(
        format=FORMAT,
        hookproof=__version__,
        subject=plan.subject.name,
        suites=[suite.name for suite in plan.suites],
        sets=plan.sets,
        keyword=plan.keyword,
        deselected=_deselected(plan),
        strict=options.strict,
        containers=options.containers,
        image=options.image,
        execute=options.execute,
        timeout=options.timeout,
        claude=run.claude,
        cells=[_RecordedCell(**asdict(cell), system=run.systems.get(cell)) for cell in run.cells],
        hooks=dict(sorted(implementation.hooks.items())),
        executable=sorted(implementation.executable),
        known_failures=implementation.known_failures,
        cases=[planned.id for planned in plan.cases],
    )


def _deselected(plan: Plan) -> list[str]:
    if plan.keyword:
        return []
    chosen = {planned.id for planned in plan.cases}
    return [name for name in binding_ids(plan, plan.sets) if name not in chosen]


def sources(run: Run) -> dict[str, bytes]:
    """What was judged, under its names in the bundle."""
    if project := recorded_project(run.plan):
        return within("project/", project_files(project))
    implementation = implementation_of(run.plan)
    return within("implementation/", implementation.files if implementation else {})


def suite_files(run: Run) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for suite in run.plan.suites:
        files |= within(f"suites/{suite.name}/", suite.files)
    return files


def about_in(files: Files, origin: object) -> About:
    number = decoded(files, "run.json", _Numbered).format
    if not 1 <= number <= FORMAT:
        raise HookproofError(f"{origin}: evidence format {number} needs a newer hookproof than {__version__}")
    return decoded(files, "run.json", About)


def run_of(about: About, files: Files) -> Run:
    stream: list[Result | Summary] = decoded_lines(files, "results.jsonl", Result | Summary)
    results = [line for line in stream if isinstance(line, Result)]
    if stream != [*results, Summary.of(results)]:
        raise DamagedError("the summary is missing, or does not follow from the results")

    if about.suites:
        plan = _suites_plan(about, files)
    else:
        plan = project_plan(about.subject, about.cases, about.keyword, below("project/", files))
    if about.cases != [planned.id for planned in plan.cases]:
        raise DamagedError("run.json does not list the cases that its suites and sets call for")

    records: dict[Proof, list[Record]] = {}
    for row in decoded_lines(files, "launch-records.jsonl", _CellRecord):
        records.setdefault(row.cell, []).append(row.record)
    options = Options(
        containers=about.containers,
        image=about.image,
        execute=about.execute,
        strict=about.strict,
        timeout=about.timeout,
    )
    return Run(
        plan=plan,
        options=options,
        cells=[cell.proof for cell in about.cells],
        results=results,
        records=records,
        claude=about.claude,
        systems={cell.proof: cell.system for cell in about.cells if cell.system},
    )


def _suites_plan(about: About, files: Files) -> Plan:
    source = below("implementation/", files)
    needed = {name for hook in about.hooks.values() for name in (hook.script, *hook.files)}
    if missing := sorted(needed - source.keys()):
        raise DamagedError(f"implementation/{missing[0]} is missing")
    implementation = Implementation(
        about.subject, about.hooks, source, frozenset(about.executable), about.known_failures
    )
    try:
        suites = [Suite(name, below(f"suites/{name}/", files)) for name in about.suites]
        plan = plan_suites(implementation, suites, about.sets, about.keyword)
    except HookproofError as error:
        raise DamagedError(f"its cases cannot be read: {error}") from None
    deselected = set(about.deselected)
    return replace(plan, cases=[planned for planned in plan.cases if planned.id not in deselected])
