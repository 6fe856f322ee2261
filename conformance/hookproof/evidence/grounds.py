"""Gather the grounds of a verdict on a run."""

from collections.abc import Sequence

from hookproof.engine.results import Summary
from hookproof.engine.runner import Run
from hookproof.evidence.audit import audit
from hookproof.evidence.contents import sources
from hookproof.evidence.entries import digests, within
from hookproof.evidence.fingerprints import changes, fingerprint, suite_sha256
from hookproof.evidence.omissions import omissions
from hookproof.evidence.origin import Origin, described, origin_of, shipped_hashes
from hookproof.project.recorded import RecordedProject, recorded_project
from hookproof.reports.verdict import RunVerdict
from hookproof.suites.suite import Suite
from hookproof.util.text import some


def verdict_on(run: Run, sha256: str, signature: str, wanted: Sequence[Suite] = ()) -> RunVerdict:
    """`wanted` are the suites that the reader requires it to have been judged against."""
    origins = {suite.name: _origin(suite, wanted) for suite in run.plan.suites}
    objections = [change for origin in origins.values() for change in origin.objections]
    objections += [unmet for one in wanted if (unmet := _unmet(one, run))]

    against = [f"suite {name}, {origin.text}" for name, origin in origins.items()]
    return RunVerdict(
        run=run,
        sha256=sha256,
        hashes=judged_hashes(run),
        against=against or ["hookproof's check and trials, and the project's own cases"],
        has_own_suite=any(origin.is_own for origin in origins.values()),
        faults=list(audit(run)),
        objections=objections,
        omissions=list(omissions(run)),
        signature=signature,
    )


def judged_hashes(run: Run) -> dict[str, str]:
    if project := recorded_project(run.plan):
        return project_hashes(project)
    return digests(sources(run))


def project_hashes(project: RecordedProject) -> dict[str, str]:
    """Its hooks go by their paths in it, and its case files by theirs in the bundle."""
    return project.hashes | digests(within("project/cases/", project.case_files))


def _is_exactly(suite: Suite, wanted: Suite) -> bool:
    if wanted.folder is None:  # any released version will do
        return suite_sha256(suite) in shipped_hashes(wanted.name)
    return suite_sha256(suite) == suite_sha256(wanted)


def _origin(suite: Suite, wanted: Sequence[Suite]) -> Origin:
    """A reader who names a folder has chosen the standard, even if it is a changed copy of ours."""
    origin = origin_of(suite)
    for one in wanted:
        if one.folder and _is_exactly(suite, one):
            return Origin(f"exactly the one in {one.argument}; {origin.text}", origin.is_own)
    return origin


def _unmet(wanted: Suite, run: Run) -> str | None:
    name = wanted.argument
    bundled = {suite.name: suite for suite in run.plan.suites}
    if meeting := [suite.name for suite in bundled.values() if _is_exactly(suite, wanted)]:
        results = [result for result in run.results if result.group in meeting]
        return None if Summary.of(results).judged else f"it judged no case of the suite {name}"

    if wanted.name not in bundled:
        return f"it was not judged against the suite {name}, but against {some(list(bundled)) or 'no suite'}"
    found = changes(fingerprint(wanted), fingerprint(bundled[wanted.name]))
    how = "; ".join(described(found)) or "the cases and clauses are the same, but the files are not"
    return f"it was not judged against exactly the suite {name}: {how}"
