"""With --claude, send a harmless event to each function hook. It gets no other trial."""

from msgspec import Struct

from hookproof.cases.case import Step
from hookproof.check.finding import Finding
from hookproof.check.rules.not_loaded import INVALID_MODULE
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.function_hooks import DECIDES
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.tools import tool_named
from hookproof.engine.cell import OpenCell
from hookproof.project.delivery import fire_in
from hookproof.project.project import Project
from hookproof.trials.account import Account
from hookproof.trials.breakdown import CRASH
from hookproof.util.errors import HookproofError


class FunctionTrial(Struct, frozen=True):
    account: Account
    findings: list[Finding] = []


def try_function_hook(cell: OpenCell, project: Project, handler: Handler, file: str) -> FunctionTrial:
    try:
        delivery = fire_in(cell, project, _harmless_step(handler))
    except HookproofError as error:
        return FunctionTrial(Account(handler, file, str(error)))

    if cause := delivery.seen.facts.get("not_loaded", {}).get(handler.name):
        message = f"Claude Code does not load the module, so none of its hooks run: {cause}."
        finding = Finding(INVALID_MODULE, "error", file, handler.line, message)
        return FunctionTrial(Account(handler, file, "Claude Code does not load its module"), [finding])
    run = next((run for run in delivery.seen.handlers if run.name == handler.name), None)
    if run is None:
        return FunctionTrial(Account(handler, file, "no made-up event reaches it"))

    findings = []
    if run.state == "crashed":  # perhaps only for want of something that the sandbox lacks
        message = (
            f"`{handler.name}` failed on a harmless event, so Claude Code went on without it: {run.stderr}."
        )
        findings.append(Finding(CRASH, "warning", file, handler.line, message, handler=handler))
    heard_by = [
        who for who, text in (("model", delivery.seen.model_sees), ("user", delivery.seen.user_sees)) if text
    ]
    account = Account(handler, file, None, launches=1, blocked=run.state == "block", heard_by=heard_by)
    return FunctionTrial(account, findings)


def _harmless_step(handler: Handler) -> Step:
    """If it decides no event, a prompt still shows whether its module loads."""
    if handler.keys.get("on") not in DECIDES or handler.event == "UserPromptSubmit":
        return Step(event="UserPromptSubmit", prompt="hello")
    if not event_named(handler.event).is_about_a_tool:
        return Step(event=handler.event)
    usual = (
        "Bash" if handler.event == "PreToolUse" else "Write"
    )  # the real CLI may carry out only a file tool
    tool = (handler.matcher or usual).partition("|")[0]
    return Step(event=handler.event, tool=tool, input=tool_named(tool).example)
