"""Merge a reference hook's handlers into the text of a settings file, and take them out again."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from hookproof.claude.protocol.documents import read_settings
from hookproof.claude.protocol.schema import parse_json
from hookproof.claude.protocol.settings import HOOKS_FOLDER
from hookproof.claude.protocol.sources import Source
from hookproof.suites.suite import Install
from hookproof.util import json_edit
from hookproof.util.errors import HookproofError
from hookproof.util.json_spans import JsonPath

# What `add` starts from when there is no file. `remove` deletes a file that is back to exactly this.
NEW_SETTINGS = '{\n  "$schema": "https://json.schemastore.org/claude-code-settings.json"\n}\n'


class Found(NamedTuple):
    """A handler that names the script."""

    path: tuple[str, str, int, str, int]
    event: str
    is_ours: bool  # spelt as `add` spells it


def command_for(script: str, words: Sequence[str] = ()) -> str:
    """Shell form, since an older Claude Code has no `args`. With -I, no project file can shadow a module."""
    if len(words) > 1 and re.match(r"\w+=", words[0]):
        words = ["env", *words]
    return f'python3 -IS "$CLAUDE_PROJECT_DIR/{HOOKS_FOLDER}/{script}" {shlex.join(words)}'.rstrip()


def validate(text: str, origin: object, installs: Sequence[Install]) -> None:
    declared, _ = read_settings(Source("project", str(origin), text))
    for failure in declared.load_failures:
        if failure.kind == "invalid-syntax":
            raise HookproofError(f"{origin}:{failure.line}: {failure}")
    if not isinstance(hooks := _parse(text).get("hooks", {}), dict):
        raise HookproofError(f"{origin}: `hooks` must be a JSON object")
    for install in installs:
        if not isinstance(hooks.get(install.event, []), list):
            raise HookproofError(f"{origin}: `hooks.{install.event}` must be a list")


def with_handlers(text: str, script: str, installs: Sequence[Install], words: Sequence[str]) -> str:
    """An event that already runs the script keeps its handlers, as the user may have tuned them."""
    command, present = command_for(script, words), list(find(text, script))
    for found in present:
        if words and found.is_ours and _at(text, found.path)["command"] != command:
            text = json_edit.replace(text, (*found.path, "command"), command)
    for install in installs:
        if install.event not in {found.event for found in present}:
            group: dict[str, Any] = {} if install.matcher is None else {"matcher": install.matcher}
            group["hooks"] = [{"type": "command", "command": command, **install.handler}]
            text = _with_group(text, install.event, group)
    return text


def without_handlers(text: str, script: str) -> str:
    """What held nothing but such a handler goes with it."""
    for found in reversed([found for found in find(text, script) if found.is_ours]):
        path: JsonPath = found.path
        # The handler; its group, if it is alone there; the event; `hooks`.
        for parent in (path[:3], path[:2], path[:1]):
            if len(_at(text, path[:-1])) > 1:
                break
            path = parent
        text = json_edit.delete(text, path)
    return text


def find(text: str, script: str) -> Iterator[Found]:
    names_script = re.compile(rf"{re.escape(f'{HOOKS_FOLDER}/{script}')}(?![\w.])")
    for event, groups in _parse(text).get("hooks", {}).items():
        for index, group in _objects(groups):
            for position, handler in _objects(group.get("hooks")):
                if names_script.search(f"{handler.get('command')} {handler.get('args')}"):
                    is_ours = f"{handler.get('command')} ".startswith(f"{command_for(script)} ")
                    yield Found(("hooks", event, index, "hooks", position), event, is_ours)


def _with_group(text: str, event: str, group: dict[str, Any]) -> str:
    hooks = _parse(text).get("hooks")
    if hooks is None:
        return json_edit.insert(text, ("hooks",), {event: [group]})
    if event not in hooks:
        return json_edit.insert(text, ("hooks", event), [group])
    return json_edit.insert(text, ("hooks", event, len(hooks[event])), group)


def _objects(items: Any) -> list[tuple[int, dict[str, Any]]]:
    numbered = enumerate(items if isinstance(items, list) else [])
    return [(index, item) for index, item in numbered if isinstance(item, dict)]


def _at(text: str, path: JsonPath) -> Any:
    value = _parse(text)
    for step in path:
        value = value[step]
    return value


def _parse(text: str) -> Any:
    return parse_json(text.removeprefix("\ufeff"))
