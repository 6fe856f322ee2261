"""The real CLI reports nothing of function hooks, so a function hook of ours watches them."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from hookproof.cases.case import Step
from hookproof.claude.protocol.events import AFTER_A_TOOL
from hookproof.claude.protocol.function_hooks import DECIDES
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.outcome import finished, interpret
from hookproof.claude.protocol.payloads import TOOL_USE_ID
from hookproof.claude.protocol.schema import Object, as_text
from hookproof.claude.simulator.firing import Ran
from hookproof.engine.observation import HandlerRun
from hookproof.engine.workspace import Workspace
from hookproof.executor.claude.playing import REFUSED
from hookproof.executor.messages import Entry, Process, blank_report

_FOLDER = "<tmp>/claude-witness"  # what starts so does not count as a change
_RECORDS, _DEBUG_LOG = f"{_FOLDER}/records.json", f"{_FOLDER}/debug.log"
_PLUGIN = f"{_FOLDER}/plugin"


def install(workspace: Workspace, permitted: list[str] | None) -> list[str]:
    """The flags that load it. They must come before those of other plugins, which then stand inside it."""
    terms = {
        "file": workspace.locate(_RECORDS),
        "call": TOOL_USE_ID,
        "permitted": permitted,
        "refusal": REFUSED,
    }
    files = {
        f"{_PLUGIN}/.claude-plugin/plugin.json": '{"name": "hookproof-witness"}',
        f"{_PLUGIN}/hooks/hooks.json": '{"modules": ["./witness.js"]}',
        f"{_PLUGIN}/hooks/witness.js": Path(__file__)
        .with_suffix(".js")
        .read_text()
        .replace("TERMS", json.dumps(terms)),
        _RECORDS: "[]",
        _DEBUG_LOG: "",
    }
    workspace.put({name: Entry(content=[(text, 1)]) for name, text in files.items()})
    return [f"--plugin-dir={workspace.locate(_PLUGIN)}", f"--debug-file={workspace.locate(_DEBUG_LOG)}"]


class Testimony:
    def __init__(self, workspace: Workspace, step: Step) -> None:
        records = json.loads(workspace.read(_RECORDS) or "[]")
        self.is_empty = not records
        # For each event its links, the outermost first. What led up to the step's own event came earlier.
        self._chains: dict[str, list[Object]] = {}
        for record in records:
            is_a_retry = record["links"][0]["received"].get("stop_hook_active", False)
            if not is_a_retry or step.fields.get("stop_hook_active"):
                self._chains[record["on"]] = record["links"]
        self._log = workspace.scrub(workspace.read(_DEBUG_LOG) or "")
        self._scrub = workspace.scrub

    def load_error(self, handler: Handler) -> str | None:
        return self._logged(handler, "hooks module did not load: ")

    def was_kept_back(self, event: str) -> bool:
        """Whether a function hook answered the event, and did not pass it on."""
        chains = (links for hooked, links in self._chains.items() if DECIDES.get(hooked) == event)
        return any(links[-1]["tier"] != "core" for links in chains)

    def runs(self, handlers: list[Handler]) -> Iterator[Ran]:
        """Of those that the event reached. Each answer is put as a command's would be, and judged alike."""
        for handler in handlers:
            if process := self._process(handler):
                verdict = interpret(handler.event, process, handler)
                yield Ran(handler, HandlerRun.of(handler.name, [], process, verdict.state), verdict)

    def _process(self, handler: Handler) -> Process | None:
        if error := self.load_error(handler):
            return {**blank_report("not-started"), "error": error}
        hooked = handler.keys["on"]
        links = self._chains.get(hooked, [])
        own = [index for index, link in enumerate(links) if link["plugin"] == _name(handler)]
        if not own:
            return None
        if any(links[index]["outcome"] == "skipped" for index in own):
            return finished(1, "", self._logged(handler, f"{hooked} hook skipped: ") or "it was skipped")
        beneath = links[own[-1] + 1] if own[-1] + 1 < len(links) else None
        answer = _as_an_answer(handler.event, hooked, links[own[0]], beneath)
        return finished(0, self._scrub(json.dumps(answer, ensure_ascii=False)) if answer else "")

    def _logged(self, handler: Handler, start: str) -> str | None:
        found = re.search(
            rf"\] {re.escape(_name(handler))}: {re.escape(start)}(.*?)(; \$ is always .*)?$",
            self._log,
            re.MULTILINE,
        )
        return found[1] if found else None


def _name(handler: Handler) -> str:
    return handler.plugin.name if handler.plugin else ""


def _as_an_answer(event: str, hooked: str, link: Object, beneath: Object | None) -> Object:
    """What this link of the chain did that the one beneath it did not."""
    returned = link.get("returned") or {}
    added = _changed(returned, (beneath or {}).get("returned") or {})
    passed_on = _changed(beneath["received"], link["received"]) if beneath else {}
    answer: Object = {}
    specific: Object = {}
    if hooked == "tool.check":
        if "decision" in added or "reason" in added:
            specific = _permission(returned["decision"], returned.get("reason", ""))
    elif hooked == "tool.call" and event not in AFTER_A_TOOL:
        if beneath is None:  # it refused the call, or answered in the tool's place
            specific = _permission("deny", returned.get("deny") or as_text(returned.get("result", "")))
        elif passed_on:
            specific = {
                "updatedInput": {
                    key: value
                    for key, value in beneath["received"].items()
                    if key not in ("tool", "tool_use_id")
                }
            }
    elif event == "PreToolUse":
        for decision in ("allow", "ask", "deny"):
            if decision in added:
                specific = _permission(decision, "" if decision == "allow" else added[decision])
    elif reason := added.get("block") or added.get("drop") or (beneath and added.get("deny")):
        answer = {"decision": "block", "reason": reason}
    context = added.get("additionalContext") or added.get("context") or passed_on.get("context")
    if context and not (hooked == "tool.call" and event == "PreToolUse"):
        specific["additionalContext"] = "\n".join(context)
    if added.get("preventContinuation"):
        answer |= {"continue": False, "stopReason": returned.get("stopReason", "")}
    return answer | ({"hookSpecificOutput": {"hookEventName": event, **specific}} if specific else {})


def _changed(new: Object, old: Object) -> Object:
    return {key: value for key, value in new.items() if value != old.get(key)}


def _permission(decision: str, reason: str) -> Object:
    return {"permissionDecision": decision, "permissionDecisionReason": reason}
