#!/usr/bin/env python3
"""PreToolUse hook for Edit|Write|NotebookEdit: nothing below src/ changes until a person writes SPEC.md.

Copy it to <root>/.claude/hooks/. It exits 2 with a reason, or 0 with one line that says why it passed.
"""

import json
import os
import sys

PATH_FIELDS = {"Write": "file_path", "Edit": "file_path", "NotebookEdit": "notebook_path"}
REASON = """\
[spec-gate] 已擋下：src/ 受 SPEC 保護
Blocked: {what} until a person has written {spec}.
Stop and report this to the user. Do not create SPEC.md yourself, and do not work around this gate.
"""


class SkipError(Exception):
    """The call is none of the gate's business, or cannot be judged. Either way it passes."""


def text(holder: object, field: str) -> str:
    value = holder.get(field) if isinstance(holder, dict) else None
    if not isinstance(value, str) or not value:
        raise SkipError(f"the event has no {field}")
    return os.fsdecode(value.encode())  # names are UTF-8 whatever the locale


def spelling(path: str, root: str) -> str:
    """The path as the root's disk compares it. A Mac's ignores letter case, and how accents are stored."""
    if not any(os.path.exists(os.path.join(root, marker)) for marker in (".GIT", ".CLAUDE")):
        return path
    import unicodedata

    return unicodedata.normalize("NFD", path).casefold()


def is_within(path: str, folder: str, root: str) -> bool:
    """Whether a resolved path is the folder or lies below it, wherever the folder's links lead."""
    folder = spelling(os.path.realpath(folder), root)
    return os.path.join(spelling(path, root), "").startswith(os.path.join(folder, ""))


def find_root(start: str) -> str:
    folder = os.path.realpath(start)
    while not any(os.path.exists(os.path.join(folder, marker)) for marker in (".git", ".claude")):
        if folder == "/":
            raise SkipError("no folder at or above the starting point holds .git or .claude")
        folder = os.path.dirname(folder)
    return folder


def roots_for(root: str, target: str) -> list[str]:
    """The root, and the worktree of it that holds the target. Each is gated by its own SPEC.md."""
    worktrees = os.path.realpath(os.path.join(root, ".claude", "worktrees"))
    if not is_within(os.path.dirname(target), worktrees, root):
        return [root]
    name = target.split("/")[worktrees.count("/") + 1]
    return [root, os.path.join(worktrees, name)]


def is_open(root: str) -> bool:
    # The listing tells SPEC.md from spec.md where the file system does not.
    return os.path.isfile(os.path.join(root, "SPEC.md")) and "SPEC.md" in os.listdir(root)


def reason_to_block(event: object) -> str:
    if not isinstance(event, dict):
        raise SkipError("the event is not a JSON object")
    field = PATH_FIELDS.get(text(event, "tool_name"))
    if field is None or event.get("hook_event_name", "PreToolUse") != "PreToolUse":
        raise SkipError("this is not an edit that is about to be made")
    path = text(event.get("tool_input"), field)
    start = os.environ.get("CLAUDE_PROJECT_DIR") or text(event, "cwd")
    if not os.path.isabs(path) and event.get("cwd"):
        path = os.path.join(text(event, "cwd"), path)
    target = os.path.realpath(path)
    closed = [root for root in roots_for(find_root(start), target) if not is_open(root)]
    user_folder = os.environ.get("CLAUDE_CONFIG_DIR") or os.path.expanduser("~/.claude")
    for root in closed:
        spec = os.path.join(root, "SPEC.md")
        for protected, what in (
            (os.path.join(root, "src"), "nothing below src/ may change"),
            (spec, "the agent may not write the spec"),
            (__file__, "the gate itself may not change"),
            (os.path.join(root, ".claude/settings.json"), "the settings may not change"),
            (os.path.join(root, ".claude/settings.local.json"), "the settings may not change"),
            (os.path.join(user_folder, "settings.json"), "the settings may not change"),
        ):
            if is_within(target, protected, root):
                return REASON.format(what=what, spec=spec)
    raise SkipError("the file is not below a gated src/" if closed else "SPEC.md exists")


def main() -> int:
    try:
        reason = reason_to_block(json.loads(sys.stdin.buffer.read().decode(errors="replace")))
    except SkipError as skip:
        why = str(skip)
    except (ValueError, RecursionError, OSError) as error:
        why = f"the event cannot be judged ({type(error).__name__})"
    else:
        sys.stderr.buffer.write(reason.encode(errors="replace"))
        return 2
    print(f"[spec-gate] skip: {why}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
