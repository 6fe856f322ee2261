"""The hook starts `claude`, whose session fires the hook again: that one starts no third."""

import json
import shlex
from collections.abc import Iterator

from msgspec.structs import replace

from hookproof.cases.world import Stub
from hookproof.check.finding import Finding, Rule
from hookproof.claude.protocol.payloads import build_payload
from hookproof.claude.protocol.sources import COMPONENT_LAYERS
from hookproof.engine.observation import StubCall
from hookproof.trials.reaction import Attempt, Reaction
from hookproof.trials.relation import relation
from hookproof.trials.relations.harmless import harmless
from hookproof.trials.trial import Trial

STARTS_ITSELF = Rule(
    "trial-starts-itself",
    "The handler starts `claude`, whose session runs the handler again, and so on without end.",
    "Set a variable for `claude`, and exit at once when it is set.",
)

_IN_EVERY_SESSION = ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd")
_MAY_LOAD_NO_HOOKS = ("--bare", "--safe-mode", "--settings", "--setting-sources")
# The stub plays one nested session, with the environment and the folder that the hook gave it.
_NESTED_SESSION = """\
case " $* " in *" -p "* | *" --print "*) ;; *) exit 0 ;; esac
mkdir <base>/.cache/nested 2>/dev/null || exit 0
[ "$HOME" = <home> ] && [ -z "$CLAUDE_CONFIG_DIR$CLAUDE_CODE_SIMPLE$CLAUDE_CODE_SAFE_MODE" ] || exit 0
{loads_the_hook} || exit 0
set -- <home>/.claude/projects/*/*.jsonl
printf '%s"%s"}}\\n' {event} "$1" | CLAUDECODE=1 CLAUDE_PROJECT_DIR=$PWD {handler} >/dev/null 2>&1
"""


@relation(after=[harmless], only_finds=STARTS_ITSELF)
def starts_itself(trial: Trial) -> Iterator[Finding]:
    # One that reacts only to some prompts, or to earlier work, may leave its own session alone.
    if trial.event not in _IN_EVERY_SESSION or trial.handler.layer in COMPONENT_LAYERS:
        return
    calls = _sessions(trial.first)
    if not calls or any(word.startswith(_MAY_LOAD_NO_HOOKS) for word in calls[0].args):
        return
    stub = Stub(run=_nested_session(trial.first, calls[0]))
    step = replace(trial.first.step, stub={"claude": stub})
    if len(_sessions(trial.launch(Attempt(step, watched=True)))) > len(calls):
        text = f"runs `claude -p`. That session sends {trial.event} too, and the handler then runs it again"
        yield trial.target.warning(STARTS_ITSELF, text)


def _sessions(seen: Reaction) -> list[StubCall]:
    return [call for call in seen.called if call.program == "claude" and {"-p", "--print"} & set(call.args)]


def _nested_session(seen: Reaction, call: StubCall) -> str:
    prompt = max([*call.args, call.stdin], key=len)
    event = build_payload(seen.step.event, cwd="<root>", home="<home>", prompt=prompt) | seen.step.fields
    del event["transcript_path"]
    is_a_plugins = seen.target.handler.plugin is not None
    return _NESTED_SESSION.format(
        loads_the_hook="true" if is_a_plugins else '[ "$PWD" = "<root>" ]',
        event=shlex.quote(json.dumps(event).removesuffix("}") + ', "transcript_path": '),
        handler=shlex.join(seen.run.argv),
    )
