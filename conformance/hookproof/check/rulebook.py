"""Every rule of `check`, in the order of the manual."""

from hookproof.check.rules import (
    answers,
    configuration,
    control,
    filters,
    inputs,
    locations,
    not_loaded,
    portability,
    registration,
    rule_files,
    startup,
    variables,
)

SECTIONS = (
    not_loaded.SECTION,
    configuration.SECTION,
    registration.SECTION,
    filters.SECTION,
    locations.SECTION,
    startup.SECTION,
    portability.SECTION,
    inputs.SECTION,
    variables.SECTION,
    answers.SECTION,
    control.SECTION,
    rule_files.SECTION,
)
RULES = {name: rule for section in SECTIONS for name, rule in section.rules.items()}
