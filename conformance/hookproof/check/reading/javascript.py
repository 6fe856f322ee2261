"""Translate JavaScript into Python's syntax tree, as far as following a hook needs."""

import ast
import re
from typing import Any, cast

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from hookproof.check.reading.dialect import descendants
from hookproof.check.reading.flow import Flow
from hookproof.check.reading.launch import Source, text
from hookproof.check.reading.modules import module_system

_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration")
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_COMPARISONS = {"===": ast.Eq, "==": ast.Eq, "!==": ast.NotEq, "!=": ast.NotEq, ">": ast.Gt, "in": ast.In}
_LOGIC = {"&&": ast.And, "||": ast.Or, "??": ast.Or}
_UNKNOWN = ast.Constant(...)


def translate(flow: Flow, source: Source, is_node: bool) -> list[ast.stmt]:
    root = Parser(Language(tree_sitter_javascript.language())).parse(source.data).root_node
    if root.has_error:
        flow.facts.partial = True
        broken = next((node for node in descendants(root) if node.is_error or node.is_missing), root)
        flow.fault(
            "syntax-error", "This is not JavaScript", certain=is_node, exit_code=1, place=source.of(broken)
        )
        return []
    system = module_system(source.file) if source.file and is_node else None
    if system == "module" and not re.search(rb"createRequire|typeof require", source.data):
        for node in descendants(root):
            if node.type == "identifier" and text(node) == "require":
                flow.fault(
                    "module-system", "An ES module has no `require`", exit_code=1, place=source.of(node)
                )
                break
    elif system == "commonjs" and (found := [one for one in root.children if one.type == "import_statement"]):
        flow.fault("module-system", "A CommonJS file cannot `import`", exit_code=1, place=source.of(found[0]))
    return _block(root)


def _children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def _block(node: Node | None) -> list[ast.stmt]:
    nodes = _children(node) if not node or node.type in ("program", "statement_block") else [node]
    found = [statement for one in nodes for statement in _statements(one)]
    return sorted(found, key=lambda statement: not isinstance(statement, ast.FunctionDef))  # hoisting


def _statements(node: Node) -> list[ast.stmt]:
    found = _translated(node)
    for statement in found:
        statement.lineno = getattr(statement, "lineno", node.start_point[0] + 1)
    return found


def _translated(node: Node) -> list[ast.stmt]:  # noqa: C901
    part, children = node.child_by_field_name, _children(node)
    match node.type:
        case (
            "statement_block"
            | "else_clause"
            | "export_statement"
            | "lexical_declaration"
            | "variable_declaration"
        ):
            return [statement for child in children for statement in _block(child)]
        case "variable_declarator":
            return _bind(children[0], _value(part("value")))
        case "function_declaration":
            return [_function(node)]
        case "if_statement":
            return [
                ast.If(_value(part("condition")), _block(part("consequence")), _block(part("alternative")))
            ]
        case "for_in_statement":
            body = [*_bind(part("left") or node, ast.Name("<item>")), *_block(part("body"))]
            return [ast.For(ast.Name("<item>"), _value(part("right")), body, [])]
        case "for_statement" | "while_statement" | "do_statement":
            return [ast.While(ast.Tuple([_value(part("condition")), _UNKNOWN]), _block(part("body")), [])]
        case "switch_statement":
            return [_switch(node)]
        case "try_statement":
            handler, final = part("handler"), part("finalizer")
            handlers = [ast.ExceptHandler(None, None, _block(_children(handler)[-1]))] if handler else []
            return [ast.Try(_block(part("body")), handlers, [], _block(final and _children(final)[-1]))]
        case "return_statement":
            return [ast.Return(_value(children[0]) if children else None)]
        case "throw_statement":
            return [ast.Raise(_value(children[0]))]
        case "break_statement" | "continue_statement":
            return [ast.Break() if node.type == "break_statement" else ast.Continue()]
        case "import_statement":
            module = _call(node, ast.Name("require"), _value(part("source")))
            return [statement for one in _children(children[0]) for statement in _bind(one, module)]
        case "expression_statement" if text(children[0].child_by_field_name("operator")) == "delete":
            return [ast.Delete([_value(_children(children[0])[0])])]
        case "class_declaration":
            return _bind(children[0], _UNKNOWN)
    return [ast.Expr(_value(children[0] if node.type == "expression_statement" else node))]


def _switch(node: Node) -> ast.stmt:
    subject, labels, chain = _value(node.child_by_field_name("value")), list[ast.expr](), list[ast.stmt]()
    last = chain
    for case in _children(node.child_by_field_name("body")):
        labels.append(_value(label := case.child_by_field_name("value")))
        if body := [statement for one in case.children_by_field_name("body") for statement in _block(one)]:
            test = ast.Compare(subject, [ast.In()], [ast.Tuple(labels)]) if label else ast.Constant(True)
            last.append(branch := ast.If(test, body, [], lineno=case.start_point[0] + 1))
            last, labels = branch.orelse, []
    return ast.While(ast.Constant(True), chain, [])


def _bind(pattern: Node, value: ast.expr) -> list[ast.stmt]:
    children, line = _children(pattern), pattern.start_point[0] + 1
    match pattern.type:
        case "object_pattern" | "named_imports":
            members = ((one, re.split(r"[\s:=]", text(one))[0].strip("'\"")) for one in children)
            return [
                s for one, key in members if "." not in key for s in _bind(one, ast.Attribute(value, key))
            ]
        case "array_pattern":
            return [s for one in children for s in _bind(one, ast.Subscript(value, _position(one)))]
        case "pair_pattern" | "import_specifier" | "namespace_import":
            return _bind(children[-1], value)
        case "object_assignment_pattern" | "assignment_pattern":
            return _bind(children[0], ast.BoolOp(ast.Or(), [value, _value(children[-1])]))
    return [ast.AnnAssign(ast.Name(text(pattern).lstrip(".")), _UNKNOWN, value, 1, lineno=line)]


def _position(item: Node) -> ast.expr:
    """Commas are counted, since a pattern can skip items: `[, , mode, ...rest]`."""
    before = (one for one in (item.parent or item).children if one.start_byte < item.start_byte)
    index = ast.Constant(sum(one.type == "," for one in before))
    return ast.Slice(index) if item.type == "rest_pattern" else index


def _function(node: Node) -> ast.FunctionDef:
    part, line = node.child_by_field_name, node.start_point[0] + 1
    parameters = _children(part("parameters")) or node.children_by_field_name("parameter")
    names = [text(one) if one.type == "identifier" else f"<{index}>" for index, one in enumerate(parameters)]
    body = [
        s
        for one, name in zip(parameters, names, strict=True)
        if "<" in name
        for s in _bind(one, ast.Name(name))
    ]
    is_block = (inner := part("body")) and inner.type == "statement_block"
    body += _block(inner) if is_block else [ast.Return(_value(inner), lineno=line)]
    signature = ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])
    return ast.FunctionDef(name=text(part("name")), args=signature, body=body, decorator_list=[], lineno=line)


def _call(node: Node, function: ast.expr, *arguments: ast.expr) -> ast.expr:
    return ast.Call(function, list(arguments), [], lineno=node.start_point[0] + 1)


def _value(node: Node | None) -> ast.expr:  # noqa: C901
    if node is None:
        return ast.Constant(None)
    part, children = node.child_by_field_name, _children(node)
    match node.type:
        case kind if kind in _CONSTANTS:
            return ast.Constant(_CONSTANTS[kind])
        case "identifier" | "shorthand_property_identifier":
            return ast.Name(text(node))
        case "number" if text(node).isdigit() and len(text(node)) < 10:
            return ast.Constant(int(text(node)))
        case "string_fragment" | "property_identifier":
            return ast.Constant(text(node))
        case "escape_sequence":
            return ast.Constant({"n": "\n", "t": "\t", "b": "\b"}.get(text(node)[1:], text(node)[1:]))
        case "string" | "template_string":
            return ast.JoinedStr([_value(child) for child in children])
        case "regex":
            return _call(node, ast.Name("RegExp"), ast.Constant(text(part("pattern"))))
        case "parenthesized_expression" | "await_expression" | "template_substitution" if children:
            return _value(children[0])
        case "array":
            return ast.Tuple([_value(child) for child in children])
        case "object":
            pairs = [_member(child) for child in children]
            return ast.Dict([key for key, _ in pairs], [value for _, value in pairs])
        case "member_expression" if text(node) == "import.meta.url":
            return ast.Name("__filename")
        case "member_expression":
            return ast.Attribute(_value(part("object")), text(part("property")))
        case "subscript_expression":
            return ast.Subscript(_value(part("object")), _value(part("index")))
        case "call_expression" | "new_expression":
            return _call(node, _value(children[0]), *map(_value, _children(part("arguments"))))
        case kind if kind in _FUNCTIONS:
            return cast(ast.expr, _function(node))
        case "ternary_expression":
            return ast.IfExp(*map(_value, children[:3]))
        case "unary_expression" if text(part("operator")) == "!":
            return ast.UnaryOp(ast.Not(), _value(children[0]))
        case "unary_expression" if text(part("operator")) == "typeof":
            return _call(node, ast.Name("typeof"), _value(children[0]))
        case "assignment_expression":
            return ast.NamedExpr(cast(Any, _value(part("left"))), _value(part("right")))
        case "augmented_assignment_expression" | "update_expression":
            target = _value(children[0])
            return ast.NamedExpr(cast(Any, target), ast.BinOp(target, ast.Add(), _value(children[-1])))
        case "binary_expression":
            return _binary(_value(part("left")), text(part("operator")), _value(part("right")), text(node))
    return ast.Slice(*map(_value, children[:3]))  # something unknown that is made from these


def _member(node: Node) -> tuple[ast.expr | None, ast.expr]:
    children = _children(node)
    if node.type == "pair":
        return _value(children[0]), _value(children[-1])
    if node.type == "shorthand_property_identifier":
        return ast.Constant(text(node)), _value(node)
    return None, _value(children[0]) if node.type == "spread_element" else _UNKNOWN


def _binary(left: ast.expr, operator: str, right: ast.expr, written: str) -> ast.expr:
    if operator in _LOGIC:
        return ast.BoolOp(_LOGIC[operator](), [left, right])
    if operator in _COMPARISONS:
        right = ast.Constant("__main__") if written.startswith("require.main") else right
        return ast.Compare(left, [_COMPARISONS[operator]()], [right])
    return ast.BinOp(left, ast.Add() if operator == "+" else ast.Sub(), right)
