"""The examples in rules/ID.toml, and the part of docs/rules.md that is made from them.

An `[[example]]` has `about`, the `broken` files, and the `repaired` ones that are laid over them. It may name
its `severity`, and the broken files that are `not_executable` in spite of their `#!`. `user = true` has it
checked with --user, and `claude = true` tested with --claude. A `[[lookalike]]` has `about` and `files`.

Run this file to bring that page up to date.
"""

import difflib
import tomllib
from pathlib import Path

from hookproof.check.rulebook import SECTIONS
from hookproof.cli.checking import trial_rules

FOLDER = Path(__file__).with_name("rules")
PAGE = Path(__file__).parents[2] / "docs/rules.md"
MARK = "<!-- The rest is written by conformance/tests/rule_examples.py. -->\n"
CHAPTERS = {section.title: list(section.rules.values()) for section in SECTIONS}
CHAPTERS["Trials of `hookproof test`"] = list(trial_rules())


def tables(rule_id, kind):
    """`kind` is `example` or `lookalike`."""
    file = FOLDER / f"{rule_id}.toml"
    return tomllib.loads(file.read_text()).get(kind, []) if file.exists() else []


def as_a_diff(example):
    broken, repaired = example["broken"], example["broken"] | example["repaired"]
    lines = []
    for name, text in repaired.items():
        lines.append(f"# {name}")
        if name in example.get("not_executable", ()):
            lines += ["- (mode 644)", "+ (mode 755)"]
        before, after = (one.replace("\r", "␍").splitlines() for one in (broken.get(name, ""), text))
        lines += [line.rstrip() for line in difflib.ndiff(before, after) if not line.startswith("?")]
    return "\n".join(["```diff", *lines, "```"])


def page():
    introduction = PAGE.read_text().partition(MARK)[0]
    paragraphs = []
    for title, rules in CHAPTERS.items():
        paragraphs.append(f"## {title}")
        for rule in rules:
            paragraphs += [f"### `{rule.id}`", f"{rule.summary} **Fix:** {rule.advice}"]
            for example in tables(rule.id, "example")[:1]:
                paragraphs += [f"{example['about'].removesuffix('.')}:", as_a_diff(example)]
    return introduction + MARK + "\n" + "\n\n".join(paragraphs) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page())
