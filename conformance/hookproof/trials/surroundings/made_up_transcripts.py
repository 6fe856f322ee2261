"""A session's earlier work, as Claude Code writes it down, and as authors wrongly suppose that it does."""

import json
from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from hookproof.cases.case import Call, Step
from hookproof.claude.protocol.schema import Object
from hookproof.claude.simulator import transcript
from hookproof.trials.reaction import Reaction

_FILE = "<root>/src/example.py"


class Misconception(Struct, frozen=True):
    """A transcript that differs from the real one only for a hook that has it."""

    belief: str
    text: str
    empty: str = ""  # the same shape, with no work in it


def was_read(seen: Reaction) -> bool:
    return any("/.claude/projects/" in path and path.endswith(".jsonl") for path in seen.paths("read"))


def after_work(step: Step, words: list[str]) -> Step:
    """With some ordinary calls before it, and these words in a command, the prompt and the answer."""
    text = " ".join(words)
    calls = [
        Call("Read", {"file_path": _FILE}, "limit = 1\n"),
        Call("Edit", {"file_path": _FILE, "old_string": "limit = 1", "new_string": "limit = 2"}),
        Call("Write", {"file_path": "<root>/notes.txt", "content": f"hello {text}\n"}),
        Call("Bash", {"command": text or "ls src"}, f"example.py {text}"),
    ]
    prompt = step.prompt or f"Please raise the limit in the example. {text}"
    return replace(step, before=calls, prompt=prompt, message=f"I have raised the limit. {text}")


def real_text(step: Step) -> str:
    """With bookkeeping that makes it as long as any misconception, for a hook that only measures it."""
    lines = transcript.lines_of(step)
    widened = _widened(lines)
    filler = "x" * (len(_as_lines(widened)) // len(lines))
    notes = [{"type": "api-request-blob", "data": filler}] * (len(widened) - len(lines))
    return _as_lines([*lines[:2], *notes, *lines[2:]])


def misconceptions(step: Step) -> Iterator[Misconception]:
    lines = transcript.lines_of(step)
    belief = "roles, texts and tool calls stand at the top of each line, and not under `message`"
    yield Misconception(belief, _as_lines(_widened(lines)))
    belief = "a prompt is a list of blocks, and not a string"
    yield Misconception(belief, _as_lines(map(_with_blocks, lines)))
    belief = "an answer is a string, and not a list of blocks"
    yield Misconception(belief, _as_lines(map(_with_a_plain_answer, lines)))
    belief = "the file is one JSON document, and not one on each line"
    whole = "[\n" + ",\n".join(_as_lines(lines).splitlines()) + "\n]\n"
    yield Misconception(belief, whole, "[\n]\n")


def _as_lines(lines: Iterable[Object]) -> str:
    return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)


def _with_blocks(line: Object) -> Object:
    content = line.get("message", {}).get("content")
    if not isinstance(content, str):
        return line
    return line | {"message": line["message"] | {"content": [{"type": "text", "text": content}]}}


def _with_a_plain_answer(line: Object) -> Object:
    if line["type"] != "assistant" or "text" not in line["message"]["content"][0]:
        return line
    return line | {"message": line["message"] | {"content": line["message"]["content"][0]["text"]}}


def _widened(lines: list[Object]) -> list[Object]:
    """The real lines stay, so that a hook which reads them rightly sees nothing new."""
    widened = []
    for line in lines:
        if "message" not in line:
            widened.append(line)
            continue
        role, content = line["message"]["role"], line["message"]["content"]
        blocks = [] if isinstance(content, str) else content
        for block in blocks:
            if block["type"] == "tool_use":
                widened.append(block | {"tool_name": block["name"], "tool_input": block["input"]})
            elif block["type"] == "tool_result":
                widened.append(block)
        text = content if isinstance(content, str) else blocks[0].get("text")
        if isinstance(content, str):
            widened.append({"type": "human", "message": {"content": content}, "content": content})
        widened.append(line | {"role": role, "content": content} | ({"text": text} if text else {}))
    return widened
