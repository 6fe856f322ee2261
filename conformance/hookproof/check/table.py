"""Every rule. docs/rules.md is made from this table."""

from hookproof.check.findings import Rule

RULES: dict[str, Rule] = {}
