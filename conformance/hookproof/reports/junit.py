"""JUnit XML, as CI viewers read it: one test suite for each cell."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from hookproof.engine.results import Result, Summary
from hookproof.engine.runner import Run
from hookproof.reports.failures import explain_in
from hookproof.util.text import printable


def junit(run: Run, command: list[str]) -> bytes:
    root = Element("testsuites", _counts(run.results), name=printable(run.plan.subject.name))
    for cell, results in run.by_cell().items():
        suite = SubElement(root, "testsuite", _counts(results), name=str(cell))
        suite.extend(_test_case(run, command, result) for result in results)
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _test_case(run: Run, command: list[str], result: Result) -> Element:
    cell = result.cell
    # Viewers split a class name at its dots.
    where = f"{cell.shell}-{cell.mode}-{cell.python.replace('.', '_')}"
    case = Element("testcase", name=printable(result.id), classname=f"{printable(result.group)}.{where}")
    if result.status in ("skip", "xfail"):
        SubElement(case, "skipped", message=printable(result.reason))
    elif result.status == "fail":
        failure = SubElement(case, "failure", message=str(result.mismatches[0]))
        failure.text = explain_in(run, command, result)
    elif result.status == "warn":
        SubElement(case, "system-out").text = explain_in(run, command, result)
    return case


def _counts(results: list[Result]) -> dict[str, str]:
    summary = Summary.of(results)
    counts = {
        "tests": len(results),
        "failures": summary.failed,
        "errors": 0,
        "skipped": summary.skipped + summary.xfailed,
    }
    return {name: str(number) for name, number in counts.items()}
