"""YAML as Claude Code's parser reads it. That follows YAML 1.2, where PyYAML follows 1.1."""

import math
import re
from collections.abc import Callable
from typing import Any

import yaml

from hookproof.util.errors import HookproofError
from hookproof.util.json_spans import JsonPath

_MOST_VALUES = 100_000  # aliases can unfold without bound
_STRING_TAG = "tag:yaml.org,2002:str"
# What a scalar without quotes means, unless it is text. `yes`, `on` and dates are text.
_PLAIN_SCALARS: dict[str, Callable[[str], Any]] = {
    r"|~|null|Null|NULL": lambda _: None,
    r"true|True|TRUE": lambda _: True,
    r"false|False|FALSE": lambda _: False,
    r"[-+]?[0-9]{1,300}": int,
    r"0x[0-9a-fA-F]+|0o[0-7]+": lambda text: int(text, 0),
    r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?": float,
    r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)": lambda _: math.nan,
}
_INDENT_AND_REST = re.compile(r"(?m)^([ \t]*+(?=\S)|)(.*)")
_NO_LONGER_LINE_BREAKS = str.maketrans("\x85\u2028\u2029", "___")
_IN_PLAIN_WORDS = {
    "could not find expected ':'": "this line is neither indented nor a key",
    "expected <block end>": "text goes on after a complete value, or is indented wrongly",
    "mapping values are not allowed": "a value without quotes has a colon and a blank",
    "unexpected end of stream": "a quote is not closed",
    "while scanning an alias": "a value without quotes starts with `*`",
}


class YamlError(ValueError):
    def __init__(self, problem: str, line: int) -> None:
        super().__init__(problem)
        self.line = line  # the first is 0


class YamlDocument:
    """A text's value, and the key's and the value's node for each path in it."""

    def __init__(self, text: str) -> None:
        self.nodes: dict[JsonPath, tuple[yaml.Node, yaml.Node]] = {}
        self._count = 0
        try:
            root = yaml.compose(text, _Loader)
            self.value = root and self._value_of(root, root, ())
        except yaml.MarkedYAMLError as error:
            raise _explained(error) from None
        except RecursionError:
            raise YamlError("it is nested too deeply", 0) from None

    def _value_of(self, key: yaml.Node, node: yaml.Node, path: JsonPath) -> Any:
        self._count += 1
        if self._count > _MOST_VALUES:
            raise HookproofError(f"more than the limit of {_MOST_VALUES:,} YAML values")
        self.nodes[path] = key, node
        if isinstance(node, yaml.SequenceNode):
            return [self._value_of(item, item, (*path, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.ScalarNode):
            return _scalar(node)
        members: dict[str, Any] = {}
        for name, member in node.value:
            text = name.value if isinstance(name, yaml.ScalarNode) else ""
            value = self._value_of(name, member, (*path, text))
            if text == "<<" and isinstance(value, dict):
                members = value | members
            else:
                members[text] = value
        return members


def _scalar(node: yaml.ScalarNode) -> Any:
    if node.style is None and node.tag != _STRING_TAG:
        for pattern, convert in _PLAIN_SCALARS.items():
            if re.fullmatch(pattern, node.value):
                return convert(node.value)
    return node.value


def _explained(error: yaml.MarkedYAMLError) -> YamlError:
    """PyYAML notices an open quote, or a line that is no key, only at a later line."""
    is_noticed_late = (error.context or "").startswith(("while scanning", "while parsing a flow"))
    mark = error.context_mark if is_noticed_late else error.problem_mark
    problem = error.problem or "it cannot be read"
    problem = next((plain for words, plain in _IN_PLAIN_WORDS.items() if words in str(error)), problem)
    return YamlError(problem, mark.line if mark else 0)


class _Loader(yaml.BaseLoader):
    def __init__(self, text: str) -> None:
        super().__init__(text)
        spaced = _INDENT_AND_REST.sub(lambda line: line[1] + line[2].replace("\t", " "), text)
        self._as_classified = spaced.translate(_NO_LONGER_LINE_BREAKS) + "\0"

    def resolve(self, kind: object, value: object, implicit: object) -> str:
        """A node has a tag only if one is written."""
        return ""

    def check_printable(self, data: str) -> None:
        if "\0" in data:
            raise YamlError("it holds a null byte", data.count("\n", 0, data.index("\0")))

    def peek(self, index: int = 0) -> str:
        """The scanner decides by this, and takes the values from the real text."""
        position = self.pointer + index
        character = self._as_classified[position]
        if character == "?" and self.flow_level and self._as_classified[position + 1] != " ":
            return "_"
        return character

    def check_plain(self) -> bool:
        return self.peek() == "," or bool(super().check_plain())

    def fetch_flow_entry(self) -> None:
        if self.flow_level:
            super().fetch_flow_entry()
        else:
            self.fetch_plain()

    def fetch_plain(self) -> None:
        self._require_indentation()
        super().fetch_plain()

    def fetch_flow_scalar(self, style: str) -> None:
        self._require_indentation()
        super().fetch_flow_scalar(style)
        if self.peek() == "#":
            raise YamlError("a comment needs a blank before it", self.line)

    def scan_flow_scalar_breaks(self, double: bool, start_mark: yaml.Mark) -> list[str]:
        breaks: list[str] = super().scan_flow_scalar_breaks(double, start_mark)
        if self.column <= self.indent:
            raise YamlError("a quote is not closed, or its next line is not indented", start_mark.line)
        return breaks

    def _require_indentation(self) -> None:
        if self.flow_level and self.column <= self.indent:
            raise YamlError("a line inside brackets is not indented", self.line)
