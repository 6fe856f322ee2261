"""Compare the calls that stubs got with what a step expects."""

from collections.abc import Iterator

from hookproof.cases.expect import Called
from hookproof.engine.matching import mismatch, text_mismatches
from hookproof.engine.observation import StubCall
from hookproof.engine.results import Mismatch
from hookproof.util.text import count


def call_mismatches(expected: dict[str, Called], seen: list[StubCall]) -> Iterator[Mismatch]:
    for program, wanted in expected.items():
        yield from _of_one_program(program, wanted, [call for call in seen if call.program == program])


def _of_one_program(program: str, wanted: Called, calls: list[StubCall]) -> list[Mismatch]:
    """`times` counts the calls that meet `args` and `stdin`."""
    differences = [_differences(wanted, call) for call in calls]
    fitting = [call for call, different in zip(calls, differences, strict=True) if not different]
    if len(fitting) == wanted.times or (fitting and wanted.times is None):
        return []
    if calls and not fitting:
        return min(differences, key=len)
    expected = "at least 1 call" if wanted.times is None else count(wanted.times, "call")
    observed = "\n".join([count(len(fitting), "call"), *map(str, fitting)])
    return [mismatch(f"calls of {program}", expected, observed)]


def _differences(wanted: Called, call: StubCall) -> list[Mismatch]:
    return [
        *text_mismatches(f"arguments of {call.program}", wanted.args, " ".join(call.args)),
        *text_mismatches(f"stdin of {call.program}", wanted.stdin, call.stdin),
    ]
