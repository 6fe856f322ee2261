"""Make a step's file tool call one that the real Claude Code accepts, and tell its work from the hook's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from hookproof.cases.case import Step
from hookproof.claude.protocol.tools import absolute
from hookproof.engine.workspace import Workspace
from hookproof.executor import changes
from hookproof.executor.claude import tool_files
from hookproof.util.errors import UnreachableError

_DRAFT = "a draft\n"
_NEW_CELL = {"new_source": "pass", "edit_mode": "insert", "cell_type": "code"}
_NOTEBOOK = '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'


def target(workspace: Workspace, step: Step) -> str | None:
    path = step.input.get("notebook_path" if step.tool == "NotebookEdit" else "file_path")
    if step.tool not in ("Write", "Edit", "NotebookEdit") or not isinstance(path, str):
        return None
    return absolute(workspace.expand(path), workspace.locate(step.cwd), workspace.home)


def _seed(workspace: Workspace, path: str, text: str) -> bool:
    return workspace.executor.call(tool_files.seed, workspace.base, path, text)


def traits_wanted(workspace: Workspace, step: Step) -> dict[str, str]:
    """After a tool, a suite's fixture is the file as that tool has to leave it."""
    path = target(workspace, step)
    is_fixed = step.event == "PostToolUse" and step.tool != "NotebookEdit"
    return workspace.executor.call(tool_files.traits, path) if path and is_fixed else {}


def leaving_the_fixture(workspace: Workspace, step: Step) -> Step:
    """Put a draft in the fixture's place, and have the call turn it into the fixture."""
    path = target(workspace, step)
    if path is None or step.event != "PostToolUse" or step.tool == "NotebookEdit":
        return step
    text = workspace.read(path)
    if text is None:
        if step.input.keys() == {"file_path"}:
            raise UnreachableError(f"the real Claude Code's {step.tool} always leaves a regular file")
        return step
    if text.encode(errors="replace").decode() != text:
        raise UnreachableError(f"the real Claude Code's {step.tool} cannot leave bytes that are not UTF-8")
    if not _seed(workspace, path, _DRAFT):
        raise UnreachableError(f"the real Claude Code's {step.tool} cannot write this file")
    return replace(step, input=step.input | _change(step, _DRAFT, text))


def completed(workspace: Workspace, step: Step) -> Step:
    """A case gives only the input that a hook reads. Claude Code wants it all, and a file to edit."""
    path = target(workspace, step)
    if path is None:
        return step
    text = workspace.read(path)
    if step.tool == "NotebookEdit":
        given, needed = _NEW_CELL | step.input, _NOTEBOOK
    else:
        given = _change(step, text or "", _DRAFT + _DRAFT) | step.input
        needed = str(workspace.fill(given.get("old_string", "")))
    if text is None and needed and _seed(workspace, path, needed):
        workspace.mark()
    return replace(step, input=given)


def _change(step: Step, old: str, new: str) -> dict[str, Any]:
    return {"content": new} if step.tool == "Write" else {"old_string": old, "new_string": new}


@contextmanager
def excusing_the_tool(workspace: Workspace, step: Step) -> Iterator[None]:
    """If the file ends up holding just what the tool put there, no hook changed it."""
    path, given = target(workspace, step), workspace.fill(step.input)
    before = workspace.read(path) if path else None
    yield
    if path is None:
        return
    old, new = str(given.get("old_string", "")), str(given.get("new_string", ""))
    written = given.get("content") if step.tool == "Write" else (before or "").replace(old, new)
    if workspace.read(path) == written:
        folders = map(str, PurePosixPath(path).parents)
        workspace.executor.call(changes.excuse, workspace.base, [], [path, *folders])
