"""A verdict and its grounds. `verify`, the page, the Markdown, the badge and the statement all say this."""

import shlex
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from hookproof.conform.planning import implementation_of, unclaimed_parts
from hookproof.engine.results import Summary
from hookproof.engine.runner import Run
from hookproof.project.recorded import recorded_project
from hookproof.reports.wording import Tone, setting, system_text
from hookproof.util.text import count

OmissionKind = Literal["filtered", "skipped", "known to fail", "warned", "ignored"]
_WHOLE, _START = 20, 3
_HEADLINES = {"pass": "Passed", "warn": "Passed, with omissions", "fail": "Failed"}


class Omission(Struct, frozen=True):
    """Something that the run did not show to hold, though it does not count as a failure."""

    kind: OmissionKind
    text: str
    items: dict[str, str] = {}  # each case, rule or finding, and why, if a reason was given


class Ground(Struct, frozen=True):
    label: str
    text: str
    items: list[str] = []

    def first_items(self) -> list[str]:
        """A short list whole, and the start of a long one."""
        if len(self.items) <= _WHOLE:
            return self.items
        return [*self.items[:_START], f"and {len(self.items) - _START:,} more, which the HTML report lists"]


class RunVerdict(Struct, frozen=True, kw_only=True):
    run: Run
    sha256: str
    hashes: dict[str, str]  # of the files that were judged
    against: list[str]  # each suite, and whose it is
    has_own_suite: bool
    faults: list[str]  # how the bundle is incomplete, or at odds with itself
    objections: list[str]  # other reasons to reject it, such as a changed suite or a rerun that differs
    omissions: list[Omission]
    signature: str
    rerun: str = "not rerun: the results are taken as recorded"

    @property
    def summary(self) -> Summary:
        return Summary.of(self.run.results)

    @property
    def problems(self) -> list[str]:
        return self.faults + self.objections

    @property
    def tone(self) -> Tone:
        if self.problems or not self.summary.holds:
            return "fail"
        return "warn" if self.omissions else "pass"

    @property
    def headline(self) -> str:
        return _HEADLINES[self.tone]

    def grounds(self) -> Iterator[Ground]:
        """What was shown, and what was not."""
        yield Ground("Results", self._results())
        for suite in self.against:
            yield Ground("Against", suite)
        project = recorded_project(self.run.plan)
        if project and project.terms and project.terms.included is not None:
            added = ", ".join(project.terms.included) or "no settings, policy or plugin"
            yield Ground("Included", f"by --user: {added}")
        for part in unclaimed_parts(self.run.plan):
            yield Ground("Not claimed", part)
        if self.faults:
            yield Ground("Bundle", "NOT whole: it is incomplete, or at odds with itself")
        else:
            yield Ground("Bundle", "whole: no file was changed, no result is missing, and its parts agree")
        yield Ground("Rerun", self.rerun)
        yield Ground("Signature", self.signature)
        for omission in self.omissions:
            items = [f"{name}: {why}" if why else name for name, why in omission.items.items()]
            yield Ground("Left out", omission.text, items)
        if not self.omissions:
            yield Ground("Left out", "nothing")

    def sentences(self) -> list[str]:
        return [*self.problems, *(f"{ground.label}: {ground.text}" for ground in self.grounds())]

    def commands(self) -> dict[str, str]:
        """How each suite's hook was started. A hash of the script alone would not show a cheat here."""
        implementation = implementation_of(self.run.plan)
        hooks = implementation.hooks if implementation else {}
        return {
            name: shlex.join([*one.interpreter, one.script, *one.arguments]) for name, one in hooks.items()
        }

    def systems(self) -> list[str]:
        return sorted({system_text(cell, system) for cell, system in self.run.systems.items()})

    def _results(self) -> str:
        run = self.run
        text = f"{self.summary}; {count(len(run.cells), 'cell')} {setting(run)}"
        if run.options.image:
            text += f", on the image {run.options.image}"
        if run.options.strict:
            text += "; SHOULDs counted as MUSTs"
        return text
