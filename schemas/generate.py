"""Write the JSON Schemas in this folder from the types that hookproof reads the files into."""

import json
from pathlib import Path
from typing import Any

import msgspec

from hookproof.cases.case import Case
from hookproof.cases.loader import CaseFile
from hookproof.conform.implementation import ImplementationFile
from hookproof.suites.suite import Manifest

Schema = dict[str, Any]
_TEXT = {"type": "string"}


def schemas() -> dict[str, str]:
    files = {
        "cases.schema.json": _document("hookproof case file", "CaseFile", _case_definitions()),
        "implementation.schema.json": _document(
            "hookproof implementation.toml", "ImplementationFile", _definitions(ImplementationFile)
        ),
        "suite.schema.json": _document("hookproof suite.toml", "Manifest", _definitions(Manifest)),
    }
    return {name: json.dumps(schema, indent=2) + "\n" for name, schema in files.items()}


def _document(title: str, root: str, definitions: dict[str, Schema]) -> Schema:
    top = definitions.pop(root)
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",  # the newest that TOML editors agree on
        **top,
        "title": title,
        "definitions": definitions,
    }


def _definitions(*types: type) -> dict[str, Schema]:
    return msgspec.json.schema_components(types, ref_template="#/definitions/{name}")[1]


def _case_definitions() -> dict[str, Schema]:
    """A file holds cases in the shorthand that cases/loader.py expands: see docs/cases.md."""
    found = _definitions(CaseFile, Case)
    case, step = found.pop("Case")["properties"], found["Step"]["properties"]
    del case["steps"], case["clauses"]
    found["LaunchRow"]["required"] = []  # an axis may give the rest
    found["Expect"]["properties"]["outcome"] = _TEXT
    step["expect"] = _one_or_more({"anyOf": [_TEXT, _named("Expect")]})
    axis = _table_of(_named("Part"))
    shorthand = {
        "clause": _one_or_more(_TEXT),
        "step": _list_of(_named("Step")),
        "each": {"anyOf": [axis, _list_of({"anyOf": [_TEXT, axis]})]},
    }
    found["Part"] = {
        "description": "Keys of a case and of its first step.",
        "type": "object",
        "properties": {**case, **shorthand, **step},
        "additionalProperties": False,
    }
    found["CaseFile"]["properties"].update(
        defaults=_named("Part"),
        outcome=_table_of(_named("Expect")),
        axis=_table_of(axis),
        case=_list_of({"allOf": [_named("Part")], "required": ["id"]}),
    )
    return found


def _named(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _table_of(member: Schema) -> Schema:
    return {"type": "object", "additionalProperties": member}


def _list_of(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _one_or_more(item: Schema) -> Schema:
    return {"anyOf": [item, _list_of(item)]}


if __name__ == "__main__":
    for name, text in schemas().items():
        Path(__file__).with_name(name).write_text(text)
