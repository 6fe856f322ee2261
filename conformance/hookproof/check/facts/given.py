"""What Claude Code gives a command handler: all that is known before its code is read."""

import os
import re
from pathlib import Path

from hookproof.check.facts.effects import Location
from hookproof.check.finding import Edit, Finding, Rule, error_if
from hookproof.check.vocabulary import BEFORE_ANY_CD
from hookproof.claude.protocol.conditions import split_rule
from hookproof.claude.protocol.events import event_named
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.launch import environment, handler_argv
from hookproof.claude.protocol.matchers import exact_names
from hookproof.claude.protocol.session_places import CONFIG_VARIABLE
from hookproof.claude.protocol.tools import TOOLS

ANY_PROJECT = "/<any project>"  # where a plugin's or a user's hook runs
_ANCHORED_NAMES = re.compile(r"^\^?\(([^()]*)\)\$?$|^\^(\w+)\$$")  # `^(Edit|Write)$`, `^Bash$`
_RENAMED_TOOLS = {tool.former_name: tool.name for tool in TOOLS.values()}


class Given:
    def __init__(self, handler: Handler, root: Path, settings_env: dict[str, str]) -> None:
        self.handler = handler
        self.event = event_named(handler.event)
        self.root = root  # of its project or plugin
        self.origin = Location(Path(handler.file), handler.source.line((*handler.path, "command")))
        self.tools = reaching_tools(handler)
        self.in_plugin = handler.plugin is not None
        self.may_follow_a_cd = handler.event not in BEFORE_ANY_CD
        home = str(Path.home())
        from_the_host = environment(handler, str(root), home, f"{ANY_PROJECT}/env")
        if self.in_plugin or handler.layer in ("user", "managed"):
            from_the_host["CLAUDE_PROJECT_DIR"] = ANY_PROJECT
            if config := os.environ.get(CONFIG_VARIABLE):
                from_the_host[CONFIG_VARIABLE] = config
        self.argv = handler_argv(handler, from_the_host)
        self.environment = {**settings_env, **from_the_host, "HOME": home, "PWD": "."}

    def finding(
        self,
        rule: Rule,
        place: Location,
        message: str,
        *,
        certain: bool = True,
        advice: str = "",
        edit: Edit | None = None,
    ) -> Finding:
        file = os.fspath(place.file)
        return Finding(rule, error_if(certain), file, place.line, message, advice, edit, handler=self.handler)

    def breakage(
        self,
        rule: Rule,
        place: Location,
        cause: str,
        *,
        certain: bool = True,
        exit_code: int | None = None,
        advice: str = "",
        edit: Edit | None = None,
    ) -> Finding:
        """A finding whose message goes on to say what becomes of the event. `exit_code` if the hook ends."""
        message = f"{cause}. {self._consequence(exit_code)}" if certain else f"{cause}."
        return self.finding(rule, place, message, certain=certain, advice=advice, edit=edit)

    def _consequence(self, exit_code: int | None) -> str:
        if exit_code is None or self.handler.is_async:
            return "The hook then does not do its job."
        blocks = exit_code == 2 or (self.handler.blocks_on_failure and self.event.fails_closed)
        if blocks and self.event.blocking:
            return f"The hook then fails with exit {exit_code}, and Claude Code {self.event.blocking}."
        if self.event.name == "PreToolUse":
            return "The hook is then off, and the call goes ahead."
        return "The hook then does not do its job."


def reaching_tools(handler: Handler) -> tuple[str, ...]:
    """The tools whose calls reach the handler, if its `if` or its matcher lists them."""
    if not event_named(handler.event).is_about_a_tool:
        return ()
    if handler.condition:
        tool, _ = split_rule(handler.condition)
        if tool in TOOLS:
            return (tool,)
    names = exact_names(_ANCHORED_NAMES.sub(r"\1\2", handler.matcher or "")) or []
    return tuple(_RENAMED_TOOLS.get(name, name) for name in names)
