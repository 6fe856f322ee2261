"""JUnit XML, as CI viewers read it: one test suite for each cell."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.reports.failures import explain, rerun_command
from hookproof.util.text import printable


def junit(run: Run, command: list[str]) -> bytes:
    jobs = {planned.id: planned for planned in run.plan.cases}
    root = Element("testsuites", _counts(run.results), name=printable(run.plan.subject.name))
    for cell, results in run.by_cell().items():
        suite = SubElement(root, "testsuite", _counts(results), name=str(cell))
        # Viewers split a class name at its dots.
        where = f"{cell.shell}-{cell.mode}-{cell.python.replace('.', '_')}"
        for result in results:
            group = printable(result.id.partition("/")[0])
            case = SubElement(suite, "testcase", name=printable(result.id), classname=f"{group}.{where}")
            if result.status in ("skip", "xfail"):
                SubElement(case, "skipped", message=printable(result.reason))
            elif result.mismatches:
                message = str(result.mismatches[0])
                failed = result.status == "fail"
                detail = (
                    SubElement(case, "failure", message=message) if failed else SubElement(case, "system-out")
                )
                detail.text = explain(result, jobs.get(result.id), rerun_command(run, command, result))
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _counts(results: list[Result]) -> dict[str, str]:
    summary = Summary.of(results)
    counts = {
        "tests": len(results),
        "failures": summary.failed,
        "errors": 0,
        "skipped": summary.skipped + summary.xfailed,
    }
    return {name: str(number) for name, number in counts.items()}
