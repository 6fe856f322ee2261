"""The simulator and the real CLI pass the same cases, and send the same payloads."""

import json
from concurrent.futures import ThreadPoolExecutor

import host_docs
import pytest
from msgspec.structs import replace

from hookproof.backends.backend import Cell
from hookproof.claude.itself import ClaudeCode
from hookproof.claude.protocol.events import EVENTS
from hookproof.conform.planning import choose_suites, plan_suites
from hookproof.engine.options import Options
from hookproof.engine.plan import Plan
from hookproof.engine.planned_case import PlannedCase
from hookproof.engine.run_case import deliver
from hookproof.engine.runner import open_cells, run_plan
from hookproof.suites.suite import shipped_suite

CASES = shipped_suite("protocol").cases()
PAYLOAD_CASES = [case for case in CASES if "payload.fields" in case.clauses]
PROTOCOL = ("conform", "--suite", "protocol", "--mode", "normal", "--format", "jsonl")
# Values that differ from run to run, or that depend on the account's model. Only their types are compared.
VARYING = {
    *("transcript_path", "agent_transcript_path", "prompt_id", "turn_id", "message_id", "agent_id"),
    *("tool_use_id", "duration_ms", "context_tokens", "estimated_cache_write_usd", "prompt_cache_warm"),
    *("permission_suggestions", "session_id", "model", "effort", "from_model"),
}


def not_passed(ran):
    return {case["id"]: case["status"] for case in ran.cases if case["status"] != "pass"}


@pytest.mark.parametrize("shell", ["dash", "bash"])
def test_the_simulator_passes_every_case(hookproof, shell):
    ran = hookproof(*PROTOCOL, "--shell", shell)
    assert not_passed(ran) == {}
    assert len(ran.cases) == len(CASES) >= 200


def test_the_real_cli_passes_a_case_of_each_clause(claude):
    whole = plan_suites(*choose_suites(None, ["protocol"], []))
    unmanaged = [planned for planned in whole.cases if "settings.managed" not in planned.case.clauses]
    last_of = {planned.case.clauses[0]: planned for planned in unmanaged}
    plan = replace(whole, cases=list(last_of.values()))
    run = run_plan(plan, [Cell()], Options(claude=str(claude), workers=2), lambda _: None)
    assert {result.id: result.status for result in run.results if result.status != "pass"} == {}
    assert len(run.results) > 50


@pytest.mark.thorough
def test_the_real_cli_passes_every_case(hookproof, claude):
    ran = hookproof(*PROTOCOL, "--claude", claude)
    assert not_passed(ran) == {case.id: "skip" for case in CASES if "settings.managed" in case.clauses}
    assert len(ran.cases) == len(CASES)


def test_the_real_cli_passes_the_managed_cases_in_a_container(hookproof, claude, engine):
    ran = hookproof(*PROTOCOL, "--claude", claude, "--containers", "--shell", "dash", "-k", "/managed/")
    assert not_passed(ran) == {}
    assert len(ran.cases) == sum("settings.managed" in case.clauses for case in CASES)


def payloads(claude=None):
    def payload(case):
        planned = PlannedCase(case, is_shipped=True)
        with subject.workspace(cell, planned) as workspace:
            seen = deliver(subject.driver(cell, planned), workspace, case.steps[0])
        sent = json.loads(seen.changes["event"]["text"])
        kinds = {key: type(sent[key]).__name__.replace("float", "int") for key in sent.keys() & VARYING}
        if sent["hook_event_name"] == "StopFailure":
            kinds["last_assistant_message"] = sent["last_assistant_message"][:9]
        return sent | kinds

    subject = ClaudeCode()
    with (
        open_cells(Plan(subject=subject, cases=[]), [Cell()], Options(claude=claude, workers=4)) as (cell,),
        ThreadPoolExecutor(4) as pool,
    ):
        return dict(zip((case.id for case in PAYLOAD_CASES), pool.map(payload, PAYLOAD_CASES), strict=True))


def test_our_payloads_are_the_real_ones_field_for_field(claude):
    assert payloads() == payloads(str(claude))


def test_an_event_is_called_measured_exactly_if_its_payload_is():
    measured = {name for name, event in EVENTS.items() if event.known == "measured"}
    assert measured == {case.steps[0].event for case in PAYLOAD_CASES}


def test_the_generated_docs_are_current():
    page = host_docs.PAGE.read_text()
    assert page == host_docs.refreshed(page), "run conformance/tests/host_docs.py"
