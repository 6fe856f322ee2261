"""A file that declares hooks, and where in its text each value stands."""

import bisect
import re
from functools import cached_property
from typing import Any, Literal

from msgspec import Struct

from hookproof.util.json_spans import JsonPath, Span, json_spans, without_extras

Layer = Literal["managed", "user", "project", "local", "plugin", "skill", "agent"]

_FRONT_MATTER = re.compile(r"(\ufeff?---[ \t]*\r?\n.*?\n)---", re.DOTALL)
_HOOKS_BLOCK = re.compile(r"^hooks:.*\n(?:(?:[ \t#-].*|\r?)\n)*+", re.MULTILINE)


class Plugin(Struct, frozen=True):
    root: str
    name: str
    options: tuple[tuple[str, str | None], ...] = ()  # its userConfig, with the values that the user has set


class Source(Struct, frozen=True, dict=True):
    layer: Layer
    file: str
    text: str
    plugin: Plugin | None = None

    def __repr__(self) -> str:
        return f"Source({self.layer!r}, {self.file!r})"

    @cached_property
    def spans(self) -> dict[JsonPath, Span]:
        if self.layer in ("skill", "agent"):
            return _yaml_spans(front_matter_hooks(self.text))
        return dict(self.json_values)

    @cached_property
    def json_values(self) -> list[tuple[JsonPath, Span]]:
        return list(json_spans(without_extras(self.text)))

    def line(self, path: JsonPath) -> int:
        """The line of this value, or of the nearest value around it."""
        while path and path not in self.spans:
            path = path[:-1]
        return bisect.bisect(self._line_starts, self.spans[path].key) if path else 1

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(found.end() for found in re.finditer("\n", self.text))]


def front_matter_hooks(text: str) -> str:
    """The `hooks` of a Markdown file's front matter, at its own offsets. The rest is often not YAML."""
    head = _FRONT_MATTER.match(text)
    block = head and _HOOKS_BLOCK.search(head[1])
    return re.sub("[^\n]", " ", text[: block.start()]) + block[0] if block else ""


def _yaml_spans(text: str) -> dict[JsonPath, Span]:
    import yaml

    try:
        root = yaml.compose(text, yaml.SafeLoader)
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
