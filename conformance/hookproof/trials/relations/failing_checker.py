"""The checker that the hook calls now fails: somebody is told."""

import re
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.cases.world import Stub
from hookproof.check.advice import how_to_be_heard
from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.events import AFTER_A_TOOL, STOPS, event_named
from hookproof.engine.observation import StubCall
from hookproof.trials import hints
from hookproof.trials.breakdown import breakdown
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.provoked import provoked
from hookproof.trials.relations.unheard_text import UNHEARD_TEXT
from hookproof.trials.surroundings.stubbed_programs import judges_files, stubbed, tool_of
from hookproof.trials.trial import Trial

FAILURE_LOST = Rule(
    "trial-checker-ignored",
    "The handler is meant to block when its checker fails, but does not notice the failure.",
    "Test the checker's own exit code. A pipe, `local x=$(...)` or `|| true` hides it.",
)

_MOST_TOOLS = 4
_FINDING = "the stub has a finding"
_FILTER = re.compile(r"\| *(e?grep|rg|awk|sed|jq)\b")


@relation(after=[provoked])
def failing_checker(trial: Trial) -> Iterator[Finding]:
    tries: dict[object, tuple[Reaction, StubCall]] = {}
    for seen in (*trial.harmless, *trial.provoked):
        for call in filter(tool_of, seen.called):
            tries.setdefault((tool_of(call), judges_files(call)), (seen, call))
    chosen = list(tries.values())[:_MOST_TOOLS]
    attempts = [Attempt(_with_it_failing(passing.step, call), watched=True) for passing, call in chosen]
    for (passing, call), failing in zip(chosen, trial.launch_all(attempts), strict=True):
        if judges_files(call) and _has_a_listener(trial) and (found := _lost(passing, failing, call)):
            yield found


def _with_it_failing(step: Step, call: StubCall) -> Step:
    """Its findings look like those of many checkers, since a hook may filter them."""
    file = str(step.input.get("file_path", "<root>/src/example.py")).removeprefix("<root>/")
    findings = f"{file}:1:1: error TS2322 E999: {_FINDING}\nFAILED: Found 1 error, 1 problem, 1 failed\n"
    if not judges_files(call):
        findings = ""  # what a formatter says is for nobody
    tool = str(tool_of(call))
    # The same program may be called for another tool or subcommand too, and that call goes well.
    names = [word for word in call.args if word.partition("@")[0] == tool or word in stubbed().tasks]
    script = ['case " $* " in *" --version "*) exit 0 ;; esac']
    script += [f'case " $* " in *{shlex.quote(f" {name} ")}*) ;; *) exit 0 ;; esac' for name in names]
    # Where we do not know the stream, a hook may listen to either.
    stderr = "" if tool in stubbed().checkers else findings
    stub = Stub(exit=1, stdout=findings, stderr=stderr, run="\n".join(script))
    return replace(step, stub=step.stub | {call.program: stub})


def _has_a_listener(trial: Trial) -> bool:
    return trial.event in ("PreToolUse", *AFTER_A_TOOL, *STOPS) and not trial.handler.is_async


def _lost(passing: Reaction, failing: Reaction, call: StubCall) -> Finding | None:
    verdict, event = failing.verdict, event_named(failing.step.event)
    written = "".join(change["text"] for change in failing.changes.values())
    handed_on = "".join(str(other) + other.stdin for other in failing.called)
    if _FINDING in verdict.model_sees + verdict.user_sees + written + handed_on or failing.run.refusals:
        return None
    start = f"runs `{tool_of(call)}` on {failing.occasion}. When that fails"
    if _FINDING in failing.run.stdout + failing.run.stderr:
        stream = "stdout" if _FINDING in failing.run.stdout else "stderr"
        text = f"{start}, its findings go to {stream} with exit code {failing.code}, where nobody gets them"
        found = failing.target.warning(UNHEARD_TEXT, text)
        return found if failing.code else replace(found, advice=how_to_be_heard(event))
    if _goes_on_as_if_it_passed(passing, failing) and _goes_by_the_exit_code(failing, call):
        return failing.target.warning(FAILURE_LOST, f"{start}, the handler answers as if it had passed")
    return None


def _goes_by_the_exit_code(seen: Reaction, call: StubCall) -> bool:
    """One that picks among the findings may rightly ignore ours."""
    tool = re.escape(str(tool_of(call)))
    tested = re.compile(rf"\bif +!.*\b{tool}\b.*|\b{tool}\b.*(\|\|.*\bexit 2|\n.*\$\?)")
    return any(not _FILTER.search(found[0]) for found in tested.finditer(seen.target.source))


def _goes_on_as_if_it_passed(passing: Reaction, failing: Reaction) -> bool:
    """For a hook whose one block is for its one checker. Others may be silent by design."""
    is_the_only_one = len({tool_of(call) for call in passing.called if judges_files(call)}) == 1
    if not is_the_only_one or not hints.means_to_block(failing.target.source) or breakdown(failing):
        return False
    answers = {(seen.code, seen.run.stdout, seen.run.stderr, len(seen.called)) for seen in (passing, failing)}
    return len(answers) == 1 and failing.effect is None and not failing.changes
