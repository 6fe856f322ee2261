#!/usr/bin/env python3
"""Stop loop (Stop): feed a prompt back until the work is declared done.

The state is .claude/ralph-loop.local.md, as the ralph-wiggum plugin writes it. Delete it to end the loop.

    ---
    iteration: 1
    max_iterations: 20
    completion_promise: "ALL GREEN"
    ---
    Make the tests pass.
"""

import json
import os
import sys

STATE_FILE = ".claude/ralph-loop.local.md"


def scalar(value: str) -> str:
    """A value without its quotes or comment. The plugin quotes a promise but escapes nothing in it."""
    value = value.strip()
    if value[:1] in ("'", '"'):
        inside, closed, rest = value[1:].rpartition(value[0])
        if closed and rest.lstrip()[:1] in ("", "#"):
            return inside
    value = f" {value}".replace("\t", " ").partition(" #")[0].strip()
    return "" if value in ("null", "~") else value


class State:
    def __init__(self, content: bytes) -> None:
        self.lines = content.decode().split("\n")
        bare = [line.lstrip("\ufeff").rstrip() for line in self.lines]
        fences = [number for number, line in enumerate(bare) if line == "---"]
        if len(fences) < 2 or any(bare[: fences[0]]):
            raise ValueError("it does not start with front matter between two --- lines")
        self.line_of = {bare[number].partition(":")[0].rstrip(): number for number in range(*fences[:2])}
        self.prompt = "\n".join(self.lines[fences[1] + 1 :]).replace("\r\n", "\n").strip()

    def value(self, key: str) -> str:
        return scalar(self.lines[self.line_of[key]].partition(":")[2]) if key in self.line_of else ""

    def number(self, key: str) -> int:
        if not (self.value(key).isascii() and self.value(key).isdigit()):
            raise ValueError(f"`{key}` is not a whole number")
        return int(self.value(key))

    def at_iteration(self, iteration: int) -> bytes:
        """The file with that one number changed."""
        lines, where = self.lines.copy(), self.line_of["iteration"]
        lines[where] = lines[where].replace(self.value("iteration"), str(iteration), 1)
        return "\n".join(lines).encode()


def assistant_text(line: bytes) -> str:
    try:
        entry = json.loads(line)
        message = entry["message"]
        if message.get("role", entry.get("type")) != "assistant" or entry.get("isSidechain"):
            return ""
        if isinstance(message["content"], str):
            return message["content"]
        return "\n".join(block["text"] for block in message["content"] if block["type"] == "text")
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return ""


def last_in_transcript(path: str) -> str:
    """A transcript can be hundreds of megabytes, so it is read from the end."""
    import mmap

    if not (os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path)):
        return ""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as transcript:
        end = len(transcript)
        while end > 0:
            start = transcript.rfind(b"\n", 0, end)
            if text := assistant_text(transcript[start + 1 : end]).strip():
                return text
            end = start
    return ""


def is_promised(promise: str, message: str) -> bool:
    tagged = (part.rpartition("<promise>") for part in message.split("</promise>")[:-1])
    return any(opened and text.split() == promise.split() for _, opened, text in tagged)


def replace(path: str, content: bytes) -> None:
    temporary = f"{path}.{os.urandom(4).hex()}.tmp"
    try:
        with open(temporary, "xb") as file:
            os.fchmod(file.fileno(), os.stat(path).st_mode & 0o777)
            file.write(content)
        os.replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.remove(temporary)


def advance(path: str, event: dict[str, object]) -> dict[str, str]:
    """Take the loop one step on, and return what to tell Claude Code."""
    if not os.path.isfile(path):
        raise ValueError("it is no regular file")
    with open(path, "rb") as file:
        state = State(file.read())
    if state.value("session_id") not in ("", event.get("session_id")):
        return {}
    iteration, limit = state.number("iteration"), state.number("max_iterations")
    if not state.prompt:
        raise ValueError("there is no prompt below the front matter")
    if 0 < limit <= iteration:
        os.remove(path)
        return {"systemMessage": f"[stop-loop] Ended at the limit of {limit} iterations."}
    if promise := state.value("completion_promise").strip():
        transcript = os.path.expanduser(str(event.get("transcript_path")))
        if is_promised(promise, str(event.get("last_assistant_message") or last_in_transcript(transcript))):
            os.remove(path)
            return {"systemMessage": f"[stop-loop] Declared done in iteration {iteration}."}
    replace(path, state.at_iteration(iteration + 1))
    progress = f"Iteration {iteration + 1} of {limit}" if limit else f"Iteration {iteration + 1}"
    ending = f"Ends on <promise>{promise}</promise>." if promise else f"Delete {STATE_FILE} to end it."
    return {"decision": "block", "reason": state.prompt, "systemMessage": f"[stop-loop] {progress}. {ending}"}


def main() -> None:
    event = json.loads(sys.stdin.buffer.read().decode(errors="replace"))
    if not isinstance(event, dict) or event.get("hook_event_name", "Stop") != "Stop":
        raise ValueError("the event is no Stop")
    root = os.environ.get("CLAUDE_PROJECT_DIR") or __file__.rpartition("/.claude/")[0] or "."
    path = f"{root}/{STATE_FILE}"
    if not os.path.exists(path):
        return
    import fcntl

    # Sessions that stop at the same moment take turns. The lock is on the folder, as the file gets replaced.
    fcntl.flock(os.open(os.path.dirname(path), os.O_RDONLY), fcntl.LOCK_EX)
    try:
        answer = advance(path, event) if os.path.exists(path) else {}
    except (OSError, ValueError) as error:
        print(json.dumps({"systemMessage": f"[stop-loop] The loop cannot go on: {STATE_FILE}: {error}"}))
        raise
    if answer:
        print(json.dumps(answer))


if __name__ == "__main__":
    try:
        main()
    except Exception as error:
        print("[stop-loop] skip:", *str(error).split(), file=sys.stderr, flush=True)
    sys.stdout.flush()
    os._exit(0)  # an orderly shutdown of Python would add a tenth to the hook's time
