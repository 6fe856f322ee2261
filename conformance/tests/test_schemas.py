"""The JSON Schemas are current, accept what ships, and refuse what hookproof refuses."""

import json
import runpy
import tomllib

import pytest
from jsonschema import Draft7Validator


@pytest.fixture(scope="module")
def faults(repository):
    def find(kind, text):
        schema = json.loads((repository / "schemas" / f"{kind}.schema.json").read_text())
        return [error.message for error in Draft7Validator(schema).iter_errors(tomllib.loads(text))]

    return find


def test_the_schemas_are_current(repository):
    for name, text in runpy.run_path(str(repository / "schemas/generate.py"))["schemas"]().items():
        Draft7Validator.check_schema(json.loads(text))
        assert (repository / "schemas" / name).read_text() == text, "run `make schemas`"


def test_every_shipped_file_is_valid(repository, faults):
    suites = [
        path
        for path in repository.glob("conformance/hookproof/suites/**/*.toml")
        if path.name != "suite.toml"
    ]
    examples = list(repository.glob("examples/**/hook-tests/*.toml"))
    ports = list(repository.glob("examples/**/implementation.toml"))
    assert suites
    for kind, paths in (("cases", suites + examples), ("implementation", ports)):
        assert {path: found for path in paths if (found := faults(kind, path.read_text()))} == {}


def test_every_suite_toml_is_valid(repository, faults):
    manifests = [*repository.glob("conformance/**/suite.toml"), *repository.glob("examples/**/suite.toml")]
    assert {fault for path in manifests for fault in faults("suite", path.read_text())} == set()
    assert faults("suite", 'titel = "S"')


@pytest.mark.parametrize(
    "case",
    [
        'tool = "Bash"',
        'id = "a"\ntol = "Bash"',
        'id = "a"\nexpect = { exti = 0 }',
        'id = "a"\nexpect = { decision = "deny" }',
        'id = "a"\neach = { one = { copies = 0 } }',
        'id = "a"\nstep = [{ umask = "9" }]',
    ],
)
def test_a_faulty_case_is_refused(faults, case):
    assert faults("cases", f"[[case]]\n{case}")


def test_an_implementation_needs_a_command(faults):
    assert faults("implementation", "[suites.gate]\ncommand = []")
    assert not faults("implementation", '[suites.gate]\ncommand = ["node", "gate.js"]')
