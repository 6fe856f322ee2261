"""The files in a bundle, written from a run and read back into one."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from hookproof import __version__
from hookproof.cases.case import Case
from hookproof.conform.implementation import Hook, Implementation
from hookproof.conform.planning import implementation_of, plan_suites
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.proof import Host, Proof
from hookproof.engine.records import Record
from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.evidence.bag import DamagedError, digest
from hookproof.project.recorded import RecordedProject
from hookproof.suites.suite import Suite
from hookproof.util.errors import HookproofError

FORMAT = 1
T = TypeVar("T")


class About(Struct, kw_only=True):
    """run.json: what was asked for, and what each cell saw of itself."""

    format: int
    hookproof: str
    subject: str
    suites: list[str]
    sets: list[str]
    keyword: str | None
    strict: bool
    containers: bool
    image: str | None
    timeout: float | None
    claude: Host | None
    cells: list[Proof]
    hooks: dict[str, Hook]
    executable: list[str]
    known_failures: dict[str, str]
    cases: list[str]


class _Versioned(Struct):
    format: int


class _CellRecord(Struct):
    cell: Proof
    record: Record


def files_of(run: Run) -> dict[str, bytes]:
    plan, options = run.plan, run.options
    implementation = implementation_of(plan) or Implementation(plan.subject.name, {}, {})
    about = About(
        format=FORMAT,
        hookproof=__version__,
        subject=plan.subject.name,
        suites=[suite.name for suite in plan.suites],
        sets=plan.sets,
        keyword=plan.keyword,
        strict=options.strict,
        containers=options.containers,
        image=options.image,
        timeout=options.timeout,
        claude=run.claude,
        cells=run.cells,
        hooks=dict(sorted(implementation.hooks.items())),
        executable=sorted(implementation.executable),
        known_failures=implementation.known_failures,
        cases=[planned.id for planned in plan.cases],
    )
    results = [replace(result, kept="") for result in run.results]
    records = (_CellRecord(cell, record) for cell in run.cells for record in run.records.get(cell, []))
    return {
        **sources(run),
        **_cases(run),
        "run.json": _pretty(about),
        "results.jsonl": _lines([*results, Summary.of(results)]),
        "launch-records.jsonl": _lines(records),
        "statement.json": _pretty(statement(run)),
    }


def sources(run: Run) -> dict[str, bytes]:
    """What was judged, under its names in the bundle."""
    if isinstance(run.plan.subject, RecordedProject):
        return _within("project/", run.plan.subject.attachments)
    implementation = implementation_of(run.plan)
    return _within("implementation/", implementation.files if implementation else {})


def _cases(run: Run) -> dict[str, bytes]:
    return {
        f"suites/{suite.name}/{name}": data for suite in run.plan.suites for name, data in suite.files.items()
    }


def statement(run: Run) -> dict[str, Any]:
    """An in-toto test result. A case counts by its worst cell."""
    failed, warned, passed = (
        {result.id for result in run.results if result.status in statuses}
        for statuses in (["fail"], ["warn", "xfail"], ["pass"])
    )
    host = (
        [{"name": f"claude {run.claude.version}", "digest": {"sha256": run.claude.sha256}}]
        if run.claude
        else []
    )
    subject, configuration = _described(sources(run)), _described(_cases(run))
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": subject or host or configuration,
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": "FAILED" if not Summary.of(run.results).holds else "WARNED" if warned else "PASSED",
            "configuration": configuration + host,
            "passedTests": sorted(passed - warned - failed),
            "warnedTests": sorted(warned - failed),
            "failedTests": sorted(failed),
        },
    }


def run_of(files: Mapping[str, bytes], origin: object) -> Run:
    """The run that these files record. Its summary and statement follow from its results."""
    version = _decoded(files, "run.json", _Versioned).format
    if version != FORMAT:
        raise HookproofError(
            f"{origin}: evidence format {version} needs a newer hookproof than {__version__}"
        )
    about = _decoded(files, "run.json", About)
    lines: list[Result | Summary] = _decoded_lines(files, "results.jsonl", Result | Summary)
    records: dict[Proof, list[Record]] = {}
    for row in _decoded_lines(files, "launch-records.jsonl", _CellRecord):
        records.setdefault(row.cell, []).append(row.record)
    run = Run(
        plan=_plan(about, files),
        options=Options(
            containers=about.containers, image=about.image, strict=about.strict, timeout=about.timeout
        ),
        cells=about.cells,
        results=[line for line in lines if isinstance(line, Result)],
        records=records,
        claude=about.claude,
    )
    problems = []
    if lines[len(run.results) :] != [Summary.of(run.results)]:
        problems.append("the summary is missing, or does not follow from the results")
    if _decoded(files, "statement.json", dict) != statement(run):
        problems.append("statement.json does not follow from the sources, cases and results")
    if about.cases != [planned.id for planned in run.plan.cases]:
        problems.append("run.json does not list the cases that its suites and sets call for")
    if problems:
        raise DamagedError(*problems)
    return run


def _plan(about: About, files: Mapping[str, bytes]) -> Plan:
    if not about.suites:
        cases = [PlannedCase(Case(id=name)) for name in about.cases]
        project = RecordedProject(about.subject, _below("project/", files))
        return Plan(subject=project, cases=cases, keyword=about.keyword)
    source = _below("implementation/", files)
    for hook in about.hooks.values():
        for name in {hook.script, *hook.files} - source.keys():
            raise DamagedError(f"data/implementation/{name} is missing")
    implementation = Implementation(
        about.subject, about.hooks, source, frozenset(about.executable), about.known_failures
    )
    try:
        suites = [Suite(name, _below(f"suites/{name}/", files)) for name in about.suites]
        return plan_suites(implementation, suites, about.sets, about.keyword)
    except HookproofError as error:
        raise DamagedError(f"its cases cannot be read: {error}") from None


def _within(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {folder + name: data for name, data in files.items()}


def _below(folder: str, files: Mapping[str, bytes]) -> dict[str, bytes]:
    return {name.removeprefix(folder): data for name, data in files.items() if name.startswith(folder)}


def _described(files: Mapping[str, bytes]) -> list[dict[str, Any]]:
    return [{"name": name, "digest": {"sha256": digest(files[name])}} for name in sorted(files)]


def _pretty(value: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


def _lines(values: Iterable[object]) -> bytes:
    return msgspec.json.Encoder().encode_lines(values)


def _decoded(files: Mapping[str, bytes], name: str, kind: type[T]) -> T:
    values: list[T] = _decoded_lines(files, name, kind)
    if len(values) != 1:
        raise DamagedError(f"data/{name} is not one JSON value")
    return values[0]


def _decoded_lines(files: Mapping[str, bytes], name: str, kind: Any) -> list[Any]:
    if name not in files:
        raise DamagedError(f"data/{name} is missing")
    try:
        return msgspec.json.Decoder(kind).decode_lines(files[name])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise DamagedError(f"data/{name} cannot be read: {error}") from None
