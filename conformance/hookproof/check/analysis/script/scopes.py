"""The values that only Python and JavaScript have."""

import ast

from msgspec import Struct

from hookproof.check.analysis.code import Code
from hookproof.check.facts.values import Opaque, Option, Value

Definition = ast.FunctionDef | ast.AsyncFunctionDef


class Scope(Opaque):
    """A module, a class with its instances, or one call of a function. The flow holds its variables."""

    def __init__(self, code: Code, parent: "Scope | None" = None) -> None:
        self.code = code
        self.parent = parent
        self.shared: set[str] = set()  # `global` and `nonlocal`
        self.results: list[Option] = []


class Closure(Struct, Opaque, frozen=True, eq=False):
    node: Definition
    scope: Scope
    bound: tuple[Value, ...] = ()  # `self`


class Standard(Struct, Opaque, frozen=True):
    """Something of the standard library, such as `sys.stdin`."""

    dotted: str

    @property
    def owner(self) -> str:
        return self.dotted.rpartition(".")[0]

    @property
    def last(self) -> str:
        return self.dotted.rpartition(".")[2]


def is_stdin(value: Value) -> bool:
    return isinstance(value, Standard) and value.dotted.endswith("stdin")


class Arguments(Struct, frozen=True):
    positional: list[Value]
    named: dict[str, Value] = {}

    @property
    def first(self) -> Value:
        return self.positional[0] if self.positional else None

    @property
    def second(self) -> Value:
        return self.positional[1] if len(self.positional) > 1 else None
