"""Translate JavaScript into Python's syntax tree, as far as following a hook needs."""

import ast
import re
from typing import cast

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

from hookproof.check.analysis.code import Code, first_error
from hookproof.check.analysis.flow import Flow
from hookproof.check.analysis.script.modules import module_system
from hookproof.check.rules.startup import MODULE_SYSTEM, SYNTAX_ERROR
from hookproof.util.syntax_nodes import descendants, parts, text

_HOLDERS = (
    "statement_block",
    "else_clause",
    "export_statement",
    "lexical_declaration",
    "variable_declaration",
)
_CONSTANTS = {"true": True, "false": False, "null": None, "undefined": None}
_ESCAPES = {"n": "\n", "t": "\t", "b": "\b"}
_COMPARISONS = {"===": ast.Eq, "==": ast.Eq, "!==": ast.NotEq, "!=": ast.NotEq, ">": ast.Gt, "in": ast.In}
_LOGIC = {"&&": ast.And, "||": ast.Or, "??": ast.Or}
_UNKNOWN = ast.Constant(...)


def translate(flow: Flow, code: Code, *, is_node: bool) -> list[ast.stmt]:
    root = Parser(Language(tree_sitter_javascript.language())).parse(code.data).root_node
    if root.has_error:
        flow.facts.partial = True
        place = code.of(first_error(root) or root)
        flow.report(SYNTAX_ERROR, "This is not JavaScript", certain=is_node, exit_code=1, place=place)
        return []
    if code.file and is_node:
        _check_module_system(flow, code, root, module_system(code.file))
    return _block(root)


def _check_module_system(flow: Flow, code: Code, root: Node, system: str | None) -> None:
    if system == "module" and not re.search(rb"createRequire|typeof require", code.data):
        cause = "An ES module has no `require`"
        wrong = (node for node in descendants(root) if node.type == "identifier" and text(node) == "require")
    elif system == "commonjs":
        cause = "A CommonJS file cannot `import`"
        wrong = (node for node in root.children if node.type == "import_statement")
    else:
        return
    if first := next(wrong, None):
        flow.report(MODULE_SYSTEM, cause, exit_code=1, place=code.of(first))


def _children(node: Node | None) -> list[Node]:
    return parts(node) if node else []


def _line(node: Node) -> int:
    return node.start_point[0] + 1


# Statements


def _block(node: Node | None) -> list[ast.stmt]:
    if node is None:
        return []
    members = _children(node) if node.type in ("program", "statement_block") else [node]
    statements = []
    for one in members:
        for statement in _statements(one):
            statement.lineno = getattr(statement, "lineno", _line(one))
            statements.append(statement)
    # Functions can be called before they are defined.
    return sorted(statements, key=lambda statement: not isinstance(statement, ast.FunctionDef))


def _statements(node: Node) -> list[ast.stmt]:  # noqa: C901  (one case for each kind of node)
    part, children = node.child_by_field_name, _children(node)
    match node.type:
        case kind if kind in _HOLDERS:
            return [statement for child in children for statement in _block(child)]
        case "variable_declarator" if children[0].type == "identifier":
            return _bind(children[0], _value(part("value")))
        case "variable_declarator":
            held, whole = _evaluated_once(node, _value(part("value")))
            return [held, *_bind(children[0], whole)]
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
            return _switch(node)
        case "try_statement":
            return [_try(node)]
        case "return_statement":
            return [ast.Return(_value(children[0]) if children else None)]
        case "throw_statement":
            return [ast.Raise(_value(children[0]))]
        case "break_statement":
            return [ast.Break()]
        case "continue_statement":
            return [ast.Continue()]
        case "import_statement":
            module = _call(node, ast.Name("require"), _value(part("source")))
            return [statement for names in _children(children[0]) for statement in _bind(names, module)]
        case "expression_statement" if text(children[0].child_by_field_name("operator")) == "delete":
            return [ast.Delete([_value(_children(children[0])[0])])]
        case "expression_statement":
            return [ast.Expr(_value(children[0]))]
        case "class_declaration":
            return _bind(children[0], _UNKNOWN)
    return [ast.Expr(_value(node))]


def _try(node: Node) -> ast.stmt:
    catch, final = node.child_by_field_name("handler"), node.child_by_field_name("finalizer")
    handlers = [ast.ExceptHandler(None, None, _block(_children(catch)[-1]))] if catch else []
    at_the_end = _block(_children(final)[-1]) if final else []
    return ast.Try(_block(node.child_by_field_name("body")), handlers, [], at_the_end)


def _switch(node: Node) -> list[ast.stmt]:
    """A chain of `if` and `elif`, inside a loop for `break` to leave."""
    held, subject = _evaluated_once(node, _value(node.child_by_field_name("value")))
    chain: list[ast.stmt] = []
    otherwise = chain
    labels: list[ast.expr] = []  # of the cases that share the next body
    for case in _children(node.child_by_field_name("body")):
        label = case.child_by_field_name("value")
        labels.append(_value(label))
        body = [statement for one in case.children_by_field_name("body") for statement in _block(one)]
        if body:
            test = ast.Compare(subject, [ast.In()], [ast.Tuple(labels)]) if label else ast.Constant(True)
            branch = ast.If(test, body, [], lineno=_line(case))
            otherwise.append(branch)
            otherwise, labels = branch.orelse, []
    return [held, ast.While(ast.Constant(True), chain, [])]


def _bind(pattern: Node, value: ast.expr) -> list[ast.stmt]:
    """Declare the names of a pattern such as `{ tool_input: { command } }`."""
    children = _children(pattern)
    statements = []
    match pattern.type:
        case "object_pattern" | "named_imports":
            for child in children:
                key = re.split(r"[\s:=]", text(child))[0].strip("'\"")
                if "." not in key:  # as `...rest` has
                    statements += _bind(child, ast.Attribute(value, key))
        case "array_pattern":
            for child in children:
                statements += _bind(child, ast.Subscript(value, _position(pattern, child)))
        case "pair_pattern" | "import_specifier" | "namespace_import":
            statements += _bind(children[-1], value)
        case "object_assignment_pattern" | "assignment_pattern":
            statements += _bind(children[0], ast.BoolOp(ast.Or(), [value, _value(children[-1])]))
        case _:
            statements.append(_declare(text(pattern).lstrip("."), value, _line(pattern)))
    return statements


def _declare(name: str, value: ast.expr, line: int) -> ast.stmt:
    return ast.AnnAssign(ast.Name(name), _UNKNOWN, value, 1, lineno=line)


def _evaluated_once(node: Node, value: ast.expr) -> tuple[ast.stmt, ast.expr]:
    """A hidden variable, for a value that the translation uses several times. It may read stdin."""
    name = f"<at {node.start_byte}>"
    return _declare(name, value, _line(node)), ast.Name(name)


def _position(pattern: Node, item: Node) -> ast.expr:
    """Commas are counted, since a pattern can skip items: `[, , mode, ...rest]`."""
    commas = [one for one in pattern.children if one.type == "," and one.start_byte < item.start_byte]
    index = ast.Constant(len(commas))
    return ast.Slice(index) if item.type == "rest_pattern" else index


def _function(node: Node) -> ast.FunctionDef:
    part = node.child_by_field_name
    parameters = _children(part("parameters")) or node.children_by_field_name("parameter")
    names, body = [], []
    for index, parameter in enumerate(parameters):
        if parameter.type == "identifier":
            names.append(text(parameter))
        else:
            names.append(f"<{index}>")
            body += _bind(parameter, ast.Name(names[-1]))
    inner = part("body")
    if inner and inner.type == "statement_block":
        body += _block(inner)
    else:
        body.append(ast.Return(_value(inner), lineno=_line(node)))
    signature = ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])
    return ast.FunctionDef(
        name=text(part("name")), args=signature, body=body, decorator_list=[], lineno=_line(node)
    )


# Expressions


def _call(node: Node, function: ast.expr, *arguments: ast.expr) -> ast.expr:
    return ast.Call(function, list(arguments), [], lineno=_line(node))


def _assign(target: ast.expr, value: ast.expr) -> ast.expr:
    """Python's `:=` takes only a name, but our reader takes any target."""
    return ast.NamedExpr(cast(ast.Name, target), value)


def _value(node: Node | None) -> ast.expr:  # noqa: C901  (one case for each kind of node)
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
            escaped = text(node)[1:]
            return ast.Constant(_ESCAPES.get(escaped, escaped))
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
        case "arrow_function" | "function_expression" | "function_declaration":
            return cast(ast.expr, _function(node))
        case "ternary_expression":
            return ast.IfExp(*map(_value, children[:3]))
        case "unary_expression" if text(part("operator")) == "!":
            return ast.UnaryOp(ast.Not(), _value(children[0]))
        case "unary_expression" if text(part("operator")) == "typeof":
            return _call(node, ast.Name("typeof"), _value(children[0]))
        case "assignment_expression":
            return _assign(_value(part("left")), _value(part("right")))
        case "augmented_assignment_expression" | "update_expression":
            target = _value(children[0])
            return _assign(target, ast.BinOp(target, ast.Add(), _value(children[-1])))
        case "binary_expression":
            return _binary(node)
    return ast.Slice(*map(_value, children[:3]))  # something unknown that is made from these


def _member(node: Node) -> tuple[ast.expr | None, ast.expr]:
    """A key and its value. No key is Python's `**`."""
    children = _children(node)
    match node.type:
        case "pair":
            return _value(children[0]), _value(children[-1])
        case "shorthand_property_identifier":
            return ast.Constant(text(node)), _value(node)
        case "spread_element":
            return None, _value(children[0])
    return None, _UNKNOWN


def _binary(node: Node) -> ast.expr:
    part = node.child_by_field_name
    left, operator, right = _value(part("left")), text(part("operator")), _value(part("right"))
    if operator in _LOGIC:
        return ast.BoolOp(_LOGIC[operator](), [left, right])
    if operator in _COMPARISONS:
        if text(node).startswith("require.main"):  # `require.main === module` is Python's test of `__name__`
            right = ast.Constant("__main__")
        return ast.Compare(left, [_COMPARISONS[operator]()], [right])
    return ast.BinOp(left, ast.Add() if operator == "+" else ast.Sub(), right)
