"""Follow a Python or Node program from its main script into the modules that it imports."""

import ast
import os
import sys
from pathlib import Path

from hookproof.check.reading import machine, modules, values
from hookproof.check.reading.evaluator import Evaluator, Name, Scope
from hookproof.check.reading.flow import Flow
from hookproof.check.reading.launch import Source
from hookproof.check.reading.values import UNKNOWN, Value


class Importer(Evaluator):
    def __init__(self, flow: Flow, language: str, argv: list[Value], is_node: bool) -> None:
        super().__init__(flow, language)
        flow.argv = tuple(argv if self.is_python else ["node", *argv])
        self.is_node, self.loaded, self.folders = is_node, dict[Path, Scope](), list[Path]()
        self.knows_folders = "PYTHONPATH" not in flow.state.variables

    def main(self, source: Source) -> None:
        flow, self.scope = self.flow, Scope(source)
        self.folders += [source.file.resolve().parent] if source.file else []
        flow.store((Name("process"), "exitCode"), 0)
        with flow.catching("raise", resume=False) as raised:
            self._load(self.scope, "__main__")
        flow.exit(flow.load((Name("process"), "exitCode")))
        for flow.state in raised:
            flow.write(flow.load("raised"), "stderr")
            flow.leave()

    def _load(self, scope: Scope, name: str) -> Scope:
        for key, value in (("__name__", name), ("module", scope), ("exports", {})):
            self.flow.store((scope, key), value)
        if self.is_python:
            body = modules.parse_python(self.flow, scope.source)
        else:
            from hookproof.check.reading.javascript import translate

            body = translate(self.flow, scope.source, self.is_node)
        self.within(scope, body)
        return scope

    def _module(self, path: Path) -> Value:
        if path not in self.loaded:
            if path.suffix not in (".py", ".js", ".mjs", ".cjs") or not (
                data := machine.read_script(self.flow, path)
            ):
                return UNKNOWN
            self.loaded[path] = Scope(Source(data, self.flow.place, path))
            self._load(self.loaded[path], path.stem)
        return self.loaded[path]

    def imported(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.Import):
                found, top = self._import(alias.name, 0), alias.name.partition(".")[0]
                is_dotted = top != alias.name and not alias.asname
                found = (Name(top) if isinstance(found, Name) else UNKNOWN) if is_dotted else found
                self.flow.store((self.scope, alias.asname or top), found)
                continue
            found = self.attribute(self._import(node.module or "", node.level), alias.name)
            sibling = modules.find_python(f"{node.module}.{alias.name}", self.folders)
            self.flow.facts.partial |= alias.name == "*"
            self.flow.store(
                (self.scope, alias.asname or alias.name), self._module(sibling) if sibling else found
            )

    def _import(self, name: str, level: int) -> Value:
        file, top, root = self.scope.source.file, name.partition(".")[0], self.flow.scene.root
        if top in sys.stdlib_module_names and not level:
            return Name(name)
        is_script = self.flow.load((self.scope, "__name__")) == "__main__"
        if level and is_script and self.flow.expected and not self.flow.catches("raise"):
            self.flow.fault(
                "missing-module", "A script that is run by its path has no relative imports", exit_code=1
            )
        folders = list(file.parents)[level - 1 : level] if level and file else self.folders
        if path := modules.find_python(name, folders):
            if (
                self.flow.scene.in_plugin
                and top == root.name
                and modules.find_python(name, [root.parent]) == path
            ):
                self.flow.fault(
                    "missing-module", f"Once installed, the plugin's folder is not called `{top}`"
                )
            return self._module(path)
        places = [root, root / ".claude", *self.folders, *(folder.parent for folder in self.folders)]
        inner = name.partition(".")[2]
        own = modules.find_python(name, places) or (
            inner and self.flow.scene.in_plugin and modules.find_python(inner, [root])
        )
        if own and own.is_file() and self.knows_folders and self.flow.expected and not level:
            cause = (
                f"`{name}` is not on the script's import path, though {machine.show(self.flow, own)} exists"
            )
            may_be_installed = any((root / file).exists() for file in ("pyproject.toml", "setup.py"))
            may_be_installed |= own.name == "__init__.py" and not self.flow.scene.in_plugin
            self.flow.fault("missing-module", cause, certain=not may_be_installed)
        return UNKNOWN

    def require(self, name: str) -> Value:
        file = self.scope.source.file
        if not name.startswith(".") or not file:
            return Name(name.removeprefix("node:"))
        if not (path := modules.find_javascript(name, file.parent)):
            certain = self.flow.expected and self.is_node and not self.flow.catches("raise")
            self.flow.fault("missing-module", f"`{name}` does not exist", certain=certain, exit_code=1)
            return UNKNOWN
        found = self._module(Path(os.path.normpath(path)))
        return (self.flow.load((found, "exports")) or found) if isinstance(found, Scope) else found

    def builtin(self, name: str) -> Value:
        source = self.scope.source
        if name in ("__file__", "__filename", "__dirname"):
            return str(source.file.parent if name == "__dirname" else source.file) if source.file else UNKNOWN
        if self.is_python and not modules.is_defined(source, name):
            how = "imported" if name in sys.stdlib_module_names else "defined"
            is_sure = not values.has(self.flow.guard, "failure")
            self.flow.fault("syntax-error", f"`{name}` is used but never {how}", certain=is_sure, exit_code=1)
        return Name(name)
