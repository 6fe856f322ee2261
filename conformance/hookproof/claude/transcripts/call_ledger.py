"""Follow each tool call from the model's line, through its hooks' runs, to its result."""

import re
import sys
from collections import OrderedDict
from collections.abc import Callable

from msgspec import Struct
from msgspec.structs import replace

from hookproof.claude.transcripts.endings import HOOK_ERROR, CallEnding, ending_of
from hookproof.claude.transcripts.hook_traces import blocking_run
from hookproof.claude.transcripts.lines import Block, Line
from hookproof.claude.transcripts.past import PastEvent, PastRun, Scene

_OLDEST_MEASURED = (2, 1, 235)  # that records `allow`, `ask` and failures; 2.1.32 does not
_CALLS_REMEMBERED = 1000  # that are listed, for the results and hook runs that are written later


class _Call(Struct):
    before: PastEvent
    after: PastEvent


class CallLedger:
    """A call is listed only at its result, since the calls of one message run in turn."""

    def __init__(
        self, add: Callable[[PastEvent], object], note: Callable[[PastRun, PastEvent], object]
    ) -> None:
        self._add, self._note = add, note
        self._waiting: OrderedDict[str, _Call] = OrderedDict()
        self._listed: OrderedDict[str, _Call] = OrderedDict()

    def open(self, line: Line, number: int, here: PastEvent) -> None:
        """For the line's block with this number. `here` has the place and the time."""
        block = line.message.blocks[number]
        before = replace(here, name="PreToolUse", tool=sys.intern(block.name), block=number)
        if _is_old(line.version):
            before.doubt = "version"
        self.list_up_to(block.id)  # if its id was used before
        self._waiting[block.id] = _Call(before, replace(before, name="PostToolUse"))

    def list_up_to(self, last: str | None) -> None:
        """With no last call, all that wait."""
        while self._waiting and (last is None or last in self._waiting):
            name, call = self._waiting.popitem(last=False)
            self._add(call.before)
            self._listed[name] = call
            if len(self._listed) > _CALLS_REMEMBERED:
                self._listed.popitem(last=False)

    def event_of(self, name: str | None, event: str) -> PastEvent | None:
        call = self._waiting.get(name or "") or self._listed.get(name or "")
        if call is None:
            return None
        return call.before if event == "PreToolUse" else call.after

    def move_to(self, scene: Scene) -> None:
        """A call has changed the folder for those that come after it."""
        for call in self._waiting.values():
            call.before.scene = scene

    def close(self, line: Line, result: Block, here: PastEvent) -> None:
        self.list_up_to(result.tool_use_id)
        call = self._listed.get(result.tool_use_id)
        if call is None or call.after.result_offset is not None:
            return
        ending = ending_of(line, result)
        self._note_the_ending(line, result, call.before, ending)
        if ending in ("succeeded", "failed"):
            after = call.after
            after.name = "PostToolUse" if ending == "succeeded" else "PostToolUseFailure"
            after.scene, after.time = here.scene, here.time
            after.result_offset = after.written = here.offset
            after.new_input = call.before.new_input
            self._add(after)

    def _note_the_ending(self, line: Line, result: Block, before: PastEvent, ending: CallEnding) -> None:
        if ending == "not-hooked":
            before.reached_hooks = before.then != "none"
        if ending not in ("blocked", "probably-blocked", "failed"):
            return
        reason = HOOK_ERROR.sub("", result.result, count=1)
        run = blocking_run(line, "PreToolUse", before.tool or "", reason)
        if ending == "blocked":
            self._note(run, before)
            before.doubt = None
        elif ending == "probably-blocked" and before.then != "ask":
            self._note(run, before)
            before.doubt = "refuser"
        elif ending == "probably-blocked" or before.doubt == "version":
            before.possible_denial = run.said


def _is_old(version: str) -> bool:
    numbers = tuple(map(int, re.findall(r"\d{1,9}", version)))
    return bool(numbers) and numbers < _OLDEST_MEASURED
