"""A file that declares hooks, and where in its text each value stands."""

import bisect
import re
from collections.abc import Callable
from functools import cached_property
from typing import Literal

from msgspec import Struct

from hookproof.claude.protocol.front_matter import front_matter
from hookproof.util.json_spans import JsonPath, Span, json_spans, without_extras

Layer = Literal["managed", "user", "project", "local", "plugin", "skill", "agent"]
COMPONENT_LAYERS = ("skill", "agent")  # their hooks stand in front matter
# Gives a file's text, or None if there is no such file.
Read = Callable[[str], str | None]


class Plugin(Struct, frozen=True):
    root: str
    name: str
    options: tuple[tuple[str, str | None], ...] = ()  # its userConfig, with the values that the user has set
    enabled_as: str | None = None  # NAME@MARKETPLACE, if the user's set-up loads it

    @property
    def id(self) -> str:
        return self.enabled_as or f"{self.name}@inline"


class Source(Struct, frozen=True, dict=True):
    layer: Layer
    file: str
    text: str
    plugin: Plugin | None = None

    def __repr__(self) -> str:
        return f"Source({self.layer!r}, {self.file!r})"

    @property
    def is_a_skill_file(self) -> bool:
        """A command is a skill in a file of any other name."""
        return self.layer == "skill" and self.file.rpartition("/")[2] == "SKILL.md"

    @cached_property
    def spans(self) -> dict[JsonPath, Span]:
        if self.layer in COMPONENT_LAYERS:
            return front_matter(self.text).spans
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
