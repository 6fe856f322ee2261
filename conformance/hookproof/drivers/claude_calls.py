"""Make a step's file tool call one that the real host accepts, and tell its work from the hook's."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import Any

from msgspec.structs import replace

from hookproof.box import Box
from hookproof.cases.case import Step
from hookproof.errors import UnreachableError
from hookproof.executor import changes, claude_files
from hookproof.host.tools import absolute

_DRAFT = "a draft\n"
_NEW_CELL = {"new_source": "pass", "edit_mode": "insert", "cell_type": "code"}
_NOTEBOOK = '{"cells": [], "metadata": {}, "nbformat": 4, "nbformat_minor": 5}'


def target(box: Box, step: Step) -> str | None:
    path = step.input.get("notebook_path" if step.tool == "NotebookEdit" else "file_path")
    if step.tool not in ("Write", "Edit", "NotebookEdit") or not isinstance(path, str):
        return None
    return absolute(box.expand(path), box.locate(step.cwd), box.home)


def _seed(box: Box, path: str, text: str) -> bool:
    return box.executor.call(claude_files.seed, box.base, path, text)


def traits_wanted(box: Box, step: Step) -> dict[str, str]:
    """After a tool, a suite's fixture is the file as that tool has to leave it."""
    path = target(box, step)
    is_fixed = step.event == "PostToolUse" and step.tool != "NotebookEdit"
    return box.executor.call(claude_files.traits, path) if path and is_fixed else {}


def leaving_the_fixture(box: Box, step: Step) -> Step:
    """Put a draft in the fixture's place, and have the call turn it into the fixture."""
    path = target(box, step)
    if path is None or step.event != "PostToolUse" or step.tool == "NotebookEdit":
        return step
    text = box.read(path)
    if text is None:
        if step.input.keys() == {"file_path"}:
            raise UnreachableError(f"the real host's {step.tool} always leaves a regular file")
        return step
    if text.encode(errors="replace").decode() != text:
        raise UnreachableError(f"the real host's {step.tool} cannot leave bytes that are not UTF-8")
    if not _seed(box, path, _DRAFT):
        raise UnreachableError(f"the real host's {step.tool} cannot write this file")
    return replace(step, input=step.input | _change(step, _DRAFT, text))


def completed(box: Box, step: Step) -> Step:
    """A case gives only the input that a hook reads. The host wants it all, and a file to edit."""
    path = target(box, step)
    if path is None:
        return step
    text = box.read(path)
    if step.tool == "NotebookEdit":
        given, needed = _NEW_CELL | step.input, _NOTEBOOK
    else:
        given = _change(step, text or "", _DRAFT + _DRAFT) | step.input
        needed = str(box.fill(given.get("old_string", "")))
    if text is None and needed and _seed(box, path, needed):
        box.mark()
    return replace(step, input=given)


def _change(step: Step, old: str, new: str) -> dict[str, Any]:
    return {"content": new} if step.tool == "Write" else {"old_string": old, "new_string": new}


@contextmanager
def excusing_the_tool(box: Box, step: Step) -> Iterator[None]:
    """If the file ends up holding just what the tool put there, no hook changed it."""
    path, given = target(box, step), box.fill(step.input)
    before = box.read(path) if path else None
    yield
    if path is None:
        return
    old, new = str(given.get("old_string", "")), str(given.get("new_string", ""))
    written = given.get("content") if step.tool == "Write" else (before or "").replace(old, new)
    if box.read(path) == written:
        folders = map(str, PurePosixPath(path).parents)
        box.executor.call(changes.excuse, box.base, [], [path, *folders])
