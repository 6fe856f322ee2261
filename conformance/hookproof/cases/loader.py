"""Turn a case file into cases: apply its defaults, axes and named outcomes."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, get_args

from hookproof.cases.case import Case, Step, default_event
from hookproof.cases.content import Table, listed, size
from hookproof.cases.expect import Decision
from hookproof.cases.toml import Document
from hookproof.util.lazy_pattern import lazy_pattern

Raw = dict[str, Any]

MOST_VARIANTS = 10_000
MOST_CONTENT = 256 << 20
_DECISIONS: dict[str, Raw] = {decision: {"decision": decision} for decision in get_args(Decision)}
_STEP_KEYS = frozenset(Step.__struct_fields__)
_CASE_HEADER = lazy_pattern(r"^[ \t]*\[\[\s*case\s*\]\]", re.MULTILINE)


class CaseFile(Table, frozen=True):
    format: Literal[1] = 1
    defaults: Raw = {}
    outcome: dict[str, Raw] = {}
    axis: dict[str, dict[str, Raw]] = {}
    case: list[Raw] = []


class _Outline(Table, frozen=True, forbid_unknown_fields=False):
    """The keys that have to be understood before a case can be expanded."""

    id: str
    each: dict[str, Raw] | list[str | dict[str, Raw]] = []
    step: list[Raw] = []
    clause: str | list[str] = []


def load_cases(
    data: bytes, origin: str, prefix: str, outcomes: Mapping[str, Raw] | None = None
) -> list[Case]:
    """The cases of one file, with `prefix/` before each id."""
    document = Document(data, origin)
    file = document.convert(document.table, CaseFile)
    starts = [header.start() for header in _CASE_HEADER.finditer(document.text)]
    cases: dict[str, Case] = {}
    for raw, start in zip(file.case, itertools.chain(starts, itertools.repeat(0)), strict=False):
        reader = _CaseReader(document, start, file, {**_DECISIONS, **(outcomes or {}), **file.outcome})
        for case in reader.cases(raw, prefix):
            if case.id in cases:
                raise document.error(f"a second case has the id `{case.id}`", "id", start)
            cases[case.id] = case
    return list(cases.values())


def merge(base: Raw, over: Raw) -> Raw:
    merged = dict(base)
    for key, value in over.items():
        old = base.get(key)
        if key == "expect" and isinstance(old, str) and isinstance(value, dict):
            old = {"outcome": old}
        merged[key] = merge(old, value) if isinstance(old, dict) and isinstance(value, dict) else value
    return merged


class _CaseReader:
    def __init__(self, document: Document, start: int, file: CaseFile, outcomes: dict[str, Raw]) -> None:
        self.document, self.start, self.file, self.outcomes = document, start, file, outcomes

    def cases(self, raw: Raw, prefix: str) -> Iterator[Case]:
        raw = merge(self.file.defaults, raw)
        outline = self.document.convert(raw, _Outline, self.start)
        axes = [
            self._axis(axis) for axis in (outline.each if isinstance(outline.each, list) else [outline.each])
        ]
        if not 0 < math.prod(map(len, axes)) <= MOST_VARIANTS:
            raise self.document.error(f"`each` must make 1 to {MOST_VARIANTS:,} cases", "each", self.start)
        raw.pop("each", None)
        for choices in itertools.product(*(axis.items() for axis in axes)):
            variant = raw
            for _, choice in choices:
                variant = merge(variant, choice)
            yield self._case(variant, "/".join([prefix, outline.id, *(name for name, _ in choices)]))

    def _axis(self, axis: str | dict[str, Raw]) -> dict[str, Raw]:
        if isinstance(axis, str) and axis not in self.file.axis:
            raise self.document.error(f"no axis is named `{axis}`", axis, self.start)
        return self.file.axis[axis] if isinstance(axis, str) else axis

    def _case(self, raw: Raw, case_id: str) -> Case:
        outline = self.document.convert(raw, _Outline, self.start)
        first = {key: raw[key] for key in raw if key in _STEP_KEYS}
        later = {key: first[key] for key in first if key not in ("files", "git")}
        steps = [merge(later if index else first, step) for index, step in enumerate(outline.step or [{}])]
        fields = {key: raw[key] for key in raw if key not in _STEP_KEYS and key not in ("step", "clause")}
        for plural in ("steps", "clauses"):
            if plural in fields:
                raise self.document.error(
                    f"unknown key `{plural}`; it is `{plural[:-1]}`", plural, self.start
                )
        fields["id"] = case_id
        fields["clauses"] = listed(outline.clause)
        fields["steps"] = [] if "review" in raw else [self._step(step) for step in steps]
        case = self.document.convert(fields, Case, self.start)
        for step in case.steps:
            self._validate(step)
        return case

    def _step(self, raw: Raw) -> Raw:
        step = {**raw, "expect": [self._expect(one) for one in listed(raw.get("expect", []))]}
        step.setdefault("event", default_event(raw.get("tool"), raw.get("prompt"), raw.get("message")))
        return step

    def _expect(self, wanted: Any) -> Any:
        table = {"outcome": wanted} if isinstance(wanted, str) else wanted
        if not isinstance(table, dict) or "outcome" not in table:
            return table
        name = str(table["outcome"])
        if name not in self.outcomes:
            known = ", ".join(self.outcomes)
            raise self.document.error(f"no outcome is named `{name}`; there are {known}", name, self.start)
        return merge(self.outcomes[name], {key: table[key] for key in table if key != "outcome"})

    def _validate(self, step: Step) -> None:
        if not step.expect or any(one.is_empty() for one in step.expect):
            raise self.document.error("the case expects nothing: give it an `expect`", after=self.start)
        if step.event.startswith(("PreToolUse", "PostToolUse")) and step.tool is None and step.stdin is None:
            raise self.document.error(f"a {step.event} event needs a `tool`", after=self.start)
        for program in (name for checks in step.checks for name in checks.called or ()):
            if program not in step.stub:
                cause = f"only a stub's calls are seen: add `stub.{program} = {{}}`"
                raise self.document.error(cause, "called", self.start)
        if (
            size([step.files, step.stdin, step.transcript, step.input, step.fields, step.expect])
            > MOST_CONTENT
        ):
            raise self.document.error(f"more than {MOST_CONTENT >> 20} MiB of content", "times", self.start)
