"""The front matter of a skill or an agent."""

import re
from typing import Any

from hookproof.util.json_spans import JsonPath, Span

_FRONT_MATTER = re.compile(r"(\ufeff?---[ \t]*\r?\n.*?\n)---", re.DOTALL)
_HOOKS_BLOCK = re.compile(r"^hooks:.*\n(?:(?:[ \t#-].*|\r?)\n)*+", re.MULTILINE)


def front_matter_hooks(text: str) -> str:
    """The `hooks` of a Markdown file's front matter, at its own offsets. The rest is often not YAML."""
    head = _FRONT_MATTER.match(text)
    block = head and _HOOKS_BLOCK.search(head[1])
    return re.sub("[^\n]", " ", text[: block.start()]) + block[0] if block else ""


def front_matter_spans(text: str) -> dict[JsonPath, Span]:
    import yaml

    try:
        root = yaml.compose(front_matter_hooks(text), yaml.SafeLoader)
    except (yaml.YAMLError, RecursionError):
        return {}
    spans: dict[JsonPath, Span] = {}
    seen: set[int] = set()  # an alias repeats a node
    pending: list[tuple[JsonPath, Any, Any]] = [((), root, root)] if root else []
    while pending:
        path, key, node = pending.pop()
        spans[path] = Span(key.start_mark.index, node.start_mark.index, node.end_mark.index)
        if id(node) not in seen and isinstance(node, yaml.MappingNode):
            pending += [((*path, str(name.value)), name, value) for name, value in node.value]
        elif id(node) not in seen and isinstance(node, yaml.SequenceNode):
            pending += [((*path, index), item, item) for index, item in enumerate(node.value)]
        seen.add(id(node))
    return spans
