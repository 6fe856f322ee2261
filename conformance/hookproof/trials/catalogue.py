"""All relations, and all rules that `test` adds to those of `check`."""

import importlib
import pkgutil
from collections.abc import Collection
from functools import cache
from types import ModuleType
from typing import TypeVar

from hookproof.check.finding import Rule
from hookproof.trials import case_findings
from hookproof.trials import relations as package
from hookproof.trials.relation import Relation

T = TypeVar("T")


def relations(ignored: Collection[str] = ()) -> list[Relation]:
    every = _declared(Relation, _relation_modules())
    return [one for one in every if one.only_finds is None or one.only_finds.id not in ignored]


def rules() -> list[Rule]:
    """Each `Rule` that a relation's file defines or imports by name."""
    declared = _declared(Rule, [*_relation_modules(), case_findings])
    return sorted(declared, key=lambda rule: rule.id)


@cache
def _relation_modules() -> list[ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(package.__path__)]
    return [importlib.import_module(f"{package.__name__}.{name}") for name in names]


def _declared(kind: type[T], modules: list[ModuleType]) -> list[T]:
    values = [value for module in modules for value in vars(module).values()]
    return list(dict.fromkeys(value for value in values if isinstance(value, kind)))
