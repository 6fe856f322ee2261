"""hookproof list"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from hookproof.check import scope
from hookproof.check.checker import Survey, survey
from hookproof.check.given_path import require_a_top_folder
from hookproof.check.layout import Folder
from hookproof.check.policy import load_policy
from hookproof.check.rules.filters import IF_NEVER_HOLDS, MATCHER_IS_A_RULE, MATCHER_NEVER_MATCHES
from hookproof.claude.protocol.events import EVENTS
from hookproof.claude.protocol.handlers import Handler
from hookproof.claude.protocol.launch import refusal
from hookproof.claude.protocol.matchers import identity, matches_all, regex_error
from hookproof.cli.checking import trial_rules
from hookproof.cli.user_flag import user_flag
from hookproof.project.secrets import hide_secrets
from hookproof.reports.terminal import paint
from hookproof.util.masking import masked_data
from hookproof.util.text import clip, count, printable

_NEVER_RUNS = (MATCHER_NEVER_MATCHES, MATCHER_IS_A_RULE, IF_NEVER_HOLDS)
_COLOURS = {"dead": "red", "faulty": "yellow"}


@click.command("list")
@click.argument("path", default=".", type=click.Path(path_type=Path))
@user_flag
@click.option("--format", "style", type=click.Choice(["text", "json"]), default="text")
def command(path: Path, user: bool, style: str) -> int:
    """Show the merged hooks, the layer of each, and which are dead and why. Nothing is run.

    \b
    Examples:
      hookproof list
      hookproof list my-plugin --format json
    """
    require_a_top_folder(path)
    path = path.resolve()
    hide_secrets(path, user=user, in_subfolders=False)
    found = survey(path, load_policy(path, (), trial_rules), user)
    order = {name: index for index, name in enumerate(EVENTS)}
    handlers = sorted(found.handlers, key=lambda handler: order.get(handler.event, len(order)))
    entries = [_entry(handler, found, path) for handler in handlers]
    problems = [f"{one.file}:{one.line}: {one.message}" for one in found.findings if one.severity == "error"]
    if style == "json":
        report = {"handlers": entries, "problems": problems, **_scope(found.folder)}
        click.echo(json.dumps(masked_data(report), indent=2))
    else:
        click.echo(_text(entries, problems, found), color=None)
        for line in _scope_as_text(found.folder):
            click.echo(printable(line))
    return 0


def _scope(folder: Folder) -> dict[str, Any]:
    settings = [
        {
            "file": _shown(one.file, folder.root),
            "layer": one.layer,
            "applies": not one.why_not,
            "why": one.why_not,
        }
        for one in scope.settings_files(folder)
    ]
    plugins = [
        {"id": one.id, "folder": one.root or None, "loaded": not one.why_not, "why": one.why_not}
        for one in folder.config.enabled
    ]
    return {"settings": settings, "plugins": plugins}


def _scope_as_text(folder: Folder) -> Iterator[str]:
    yield from scope.notes(folder)
    for plugin in folder.config.enabled:
        if plugin.why_not:
            yield f"The plugin {plugin.id} is not loaded: {plugin.why_not}."


def _entry(handler: Handler, found: Survey, path: Path) -> dict[str, Any]:
    state, why = _state(handler, found, path)
    return {
        "event": handler.event,
        "matcher": handler.matcher,
        "if": handler.condition,
        "type": handler.type,
        "command": handler.name,
        "async": handler.is_async,
        "timeout": handler.timeout,
        "layer": handler.layer,
        "plugin": handler.plugin and handler.plugin.id,
        "file": _shown(handler.file, path),
        "line": handler.line,
        "state": state,
        "why": why,
    }


def _shown(file: str, path: Path) -> str:
    return scope.shown(Path(file), path)


def _state(handler: Handler, found: Survey, path: Path) -> tuple[str, str | None]:
    if failure := handler.dead:
        return "dead", f"{_shown(failure.file, path)}:{failure.line}: {failure}"
    if why := regex_error(handler.matcher, handler.event):
        return "dead", f"its matcher is no JavaScript regular expression: {why}"
    if handler.type == "command" and (why := refusal(handler)):
        return "dead", why
    same = (handler.event, handler.matcher, identity(handler))
    last = [
        one for one in found.handlers if not one.dead and (one.event, one.matcher, identity(one)) == same
    ][-1]
    if last is not handler:
        return "dead", f"the same handler at {_shown(last.file, path)}:{last.line} runs in its place"
    caused = (one for checked in found.checked if checked.handler is handler for one in checked.findings)
    error = next((one for one in caused if one.severity == "error"), None)
    if error is None:
        return "live", None
    return "dead" if error.rule in _NEVER_RUNS else "faulty", error.message


def _text(entries: list[dict[str, Any]], problems: list[str], found: Survey) -> str:
    lines, event = [], None
    for entry in entries:
        if entry["event"] != event:
            event = entry["event"]
            lines.append(paint(printable(event), bold=True))
        traits = [
            "*" if matches_all(entry["matcher"]) else entry["matcher"],
            *([f"if {entry['if']}"] if entry["if"] else []),
            *([entry["type"]] if entry["type"] != "command" else []),
            *(["async"] if entry["async"] else []),
        ]
        owner = entry["layer"]
        if entry["plugin"] and not entry["plugin"].endswith("@inline"):
            owner += f" {entry['plugin']}"
        place = paint(printable(f"{owner}, {entry['file']}:{entry['line']}"), dim=True)
        lines.append(f"  {printable(', '.join(traits))}  ({place})")
        lines.append(f"    {printable(clip(' '.join(entry['command'].split()), 200))}")
        if entry["why"]:
            lines.append(
                f"    {paint(entry['state'], _COLOURS[entry['state']], bold=True)}: {printable(entry['why'])}"
            )
    if not entries:
        warnings = [f"{one.file}:{one.line}: {one.message}" for one in found.findings]
        return printable("\n".join(problems or [f"No hooks. Looked in {', '.join(found.looked)}", *warnings]))
    dead = sum(entry["state"] == "dead" for entry in entries)
    advice = f". `hookproof check` explains {count(len(problems), 'error')}" if problems else ""
    return "\n".join([*lines, "", f"{count(len(entries), 'handler')}, {dead} dead{advice}"])
