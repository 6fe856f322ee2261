"""The verdict as an in-toto test result."""

from collections.abc import Mapping
from typing import Any

from hookproof.engine.results import Status, Summary
from hookproof.engine.runner import Run
from hookproof.evidence.contents import sources, suite_files
from hookproof.evidence.entries import digests
from hookproof.reports.verdict import RunVerdict

Json = dict[str, Any]
_RESULTS = {"pass": "PASSED", "warn": "WARNED", "fail": "FAILED"}
_VERDICT = {"name": "verdict", "uri": "urn:hookproof:verdict"}


def statement(verdict: RunVerdict) -> Json:
    return _statement(verdict, _RESULTS[verdict.tone], verdict.sentences())


def follows(stated: Json, verdict: RunVerdict, format_number: int) -> bool:
    """Whether the statement says what the rest of the bundle does."""
    run = verdict.run
    if format_number == 1:
        has_warnings = bool(_ids(run, "warn", "xfail"))
        return stated == _of_results(run, digests(sources(run)), _result(run, has_warnings))

    try:
        # Its sentences are those of the hookproof that wrote it, so they cannot be made again.
        grounds = stated["predicate"]["configuration"][-1]["annotations"]["grounds"]
    except (LookupError, TypeError):
        return False
    # That hookproof may have known of a fault, such as a changed suite. To claim less is no lie.
    results = (_result(run, bool(verdict.omissions)), "FAILED")
    return any(stated == _statement(verdict, result, grounds) for result in results)


def _result(run: Run, has_warnings: bool) -> str:
    if not Summary.of(run.results).holds:
        return "FAILED"
    return "WARNED" if has_warnings else "PASSED"


def _statement(verdict: RunVerdict, result: str, grounds: object) -> Json:
    left_out: dict[str, list[str]] = {}
    for omission in verdict.omissions:
        left_out.setdefault(omission.kind, []).extend(omission.items)
    annotations = {"subject": verdict.run.plan.subject.name, "leftOut": left_out, "grounds": grounds}

    whole = _of_results(verdict.run, verdict.hashes, result)
    whole["predicate"]["configuration"].append({**_VERDICT, "annotations": annotations})
    return whole


def _of_results(run: Run, hashes: Mapping[str, str], result: str) -> Json:
    """A case counts by its worst cell."""
    failed = _ids(run, "fail")
    warned = _ids(run, "warn", "xfail") - failed
    passed = _ids(run, "pass") - warned - failed
    suites = _described(digests(suite_files(run)))
    host = _described({f"claude {run.claude.version}": run.claude.sha256} if run.claude else {})
    return {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": _described(hashes) or host or suites,
        "predicateType": "https://in-toto.io/attestation/test-result/v0.1",
        "predicate": {
            "result": result,
            "configuration": suites + host,
            "passedTests": sorted(passed),
            "warnedTests": sorted(warned),
            "failedTests": sorted(failed),
        },
    }


def _ids(run: Run, *statuses: Status) -> set[str]:
    return {result.id for result in run.results if result.status in statuses}


def _described(hashes: Mapping[str, str]) -> list[Json]:
    return [{"name": name, "digest": {"sha256": hashes[name]}} for name in sorted(hashes)]
