"""Every rule of `check`, in the order of the manual."""

from hookproof.check.rules import (
    answers,
    configuration,
    control,
    filters,
    inputs,
    loading,
    locations,
    portability,
    registration,
    rule_files,
    startup,
    variables,
)

SECTIONS = (
    loading.SECTION,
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
