"""The events on which two handlers of one event may get in each other's way."""

from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.claude.main_text import main_text
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.matchers import matches
from hookproof.executor.messages import AccessKind
from hookproof.trials.guards.guard import Guard
from hookproof.trials.reaction import Reaction
from hookproof.trials.stimuli.made_up_events import with_text
from hookproof.trials.trial import Trial

_MOST_STEPS = 6
_MOST_EDITED_FILES = 2
_MOST_WORDS = 40
# Something to change for a formatter of any kind. The first is valid in several languages.
_UNTIDY_CODE = "x=1  \n\n\n\ny  =  'a'\t"
_UNTIDY_JSON = '{"b":1,"a":[1,  2]}'


def usual_reactions(trial: Trial) -> list[Reaction]:
    """Those that another trial may ask for, since they are launched in any case."""
    if not trial.stimuli.harmless or trial.first.run.state == "timed-out":
        return []
    return [*trial.harmless, *trial.provoked]


def own_file(step: Step) -> str | None:
    return step.input.get("file_path")


def is_its_own_state(path: str, reactions: list[Reaction]) -> bool:
    """For a file that we have named after the hook's words, in the very place where it keeps something."""
    kept = {place for seen in reactions for place in _other_paths(seen, "wrote")}
    return any(f"{path}/".startswith(f"{place}/") for place in kept)


def steps_with_a_shared_file(trial: Trial, writer: Trial) -> list[Step]:
    """Events that both get, and on which the trial's handler may touch a file that the other writes."""
    mine, theirs = usual_reactions(trial), usual_reactions(writer)
    written = {path for seen in theirs for path in _other_paths(seen, "wrote")}
    touching = [seen for seen in mine if written & _other_paths(seen, "read", "found", "missed", "wrote")]
    steps = list(_untidy_edits(trial, writer, mine, theirs))
    if touching:
        writing = [seen for seen in theirs if _other_paths(seen, "wrote")]
        # The last of each holds all of its words.
        both = with_text(touching[-1].step, after=f" {main_text(writing[-1].step)}")
        steps += [writing[-1].step, touching[-1].step, *filter(None, [both]), writing[0].step]
        steps += [seen.step for seen in reversed(writing)]
    return list(islice(_that_both_get(steps, trial, writer), _MOST_STEPS))


def once_more(step: Step) -> Step:
    """The same event for a second handler, with the files as the first has left them."""
    step = replace(step, files={}, git=None)
    if step.event != "PostToolUse" or step.tool not in ("Write", "Edit"):
        return step
    return replace(step, input={"file_path": own_file(step)}, fields=step.fields | {"tool_input": step.input})


def _other_paths(seen: Reaction, *kinds: AccessKind) -> set[str]:
    return {path for path in seen.paths(*kinds) if path != own_file(seen.step)}


def _untidy_edits(
    trial: Trial, writer: Trial, mine: list[Reaction], theirs: list[Reaction]
) -> Iterator[Step]:
    """A formatter may write only when there is something to change, so far it has only read."""
    if trial.event != "PostToolUse":
        return
    opened = [_opened_own_files(mine), _opened_own_files(theirs)]
    if not all(opened):
        return
    words = "\n".join([*trial.stimuli.words[:_MOST_WORDS], *writer.stimuli.words[:_MOST_WORDS]])
    # A handler for every file has opened more of them than one for a single language.
    paths = sorted(min(opened, key=_kinds_of_file), key=lambda path: not all(path in one for one in opened))
    for path in paths[:_MOST_EDITED_FILES]:
        untidy = _UNTIDY_JSON if path.endswith(".json") else _UNTIDY_CODE
        for content in (untidy, f"{words}\n{untidy}"):
            yield from (
                trial.stimuli.on_file(tool, path, content) for tool in _one_writing_tool(trial, writer)
            )


def _opened_own_files(reactions: list[Reaction]) -> list[str]:
    opened = [own_file(seen.step) for seen in reactions if own_file(seen.step) in seen.paths("read", "wrote")]
    return [path for path in dict.fromkeys(filter(None, opened)) if not is_its_own_state(path, reactions)]


def _kinds_of_file(paths: list[str]) -> int:
    return len({path.rpartition(".")[2] for path in paths})


def _one_writing_tool(trial: Trial, writer: Trial) -> list[str]:
    common = [tool for tool in trial.stimuli.tools if tool in writer.stimuli.tools]
    return [tool for tool in common if tool in ("Write", "Edit")][:1]


def _that_both_get(steps: Iterable[Step], *trials: Trial) -> Iterator[Step]:
    for step in {repr(step): step for step in steps}.values():
        if all(_gets(trial, step) for trial in trials):
            yield step


def _gets(trial: Trial, step: Step) -> bool:
    if step.tool:
        return Guard(trial).gets(step)
    event = event_named(step.event)
    value = (event.fields | step.fields).get(event.matches or "")
    return value is None or matches(trial.handler.matcher, value, event.name)
