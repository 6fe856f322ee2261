import shlex
import tomllib
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.cases.content import spell_out
from hookproof.cases.loader import load_cases
from hookproof.cases.spelling import as_content, case_lines
from hookproof.conform.fuzz.choices import Choices
from hookproof.conform.fuzz.scenes import GENERATORS

ONE_CELL = ("--mode", "normal")


@pytest.fixture
def faulty(repository, write):
    def put_in(script, old, new):
        source = (repository / "reference" / script).read_text(encoding="utf-8")
        assert old in source
        return write({script: source.replace(old, new).replace("env python3", "env -S python3 -IS")})

    return put_in


@pytest.mark.parametrize("port", ["node-formatter/format_json.js", "sh-gate"])
def test_right_port_agrees(hookproof, repository, port):
    ran = hookproof("conform", repository / "examples" / port, "--fuzz", 40, *ONE_CELL, "--format", "jsonl")
    assert (ran.returncode, len(ran.cases)) == (0, 40), ran.stderr
    assert {case["exits"][0] for case in ran.cases} == {0, 2}


def test_disagreement_is_shrunk_to_a_case_file_that_reruns(hookproof, faulty):
    folder = faulty("format_json.py", "ensure_ascii=False", "ensure_ascii=True")
    ran = hookproof("conform", "format_json.py", "--fuzz", 100, "--seed", 3, *ONE_CELL, cwd=folder)
    assert ran.returncode == 1
    report, _, kept = ran.stdout.partition("# Save this as fuzz.toml to rerun it.\n")
    assert len(tomllib.loads(kept)["case"][0]["files"]["data/a.json"]) == len('"é"')

    (folder / "fuzz.toml").write_text(kept, encoding="utf-8")
    _, *rerun = shlex.split(report.partition("rerun: ")[2].partition("\n")[0])
    assert hookproof(*rerun, cwd=folder).returncode == 1
    rerun.remove("format_json.py")
    assert hookproof(*rerun, cwd=folder).returncode == 0


def test_seed_alone_decides_what_is_found(hookproof, faulty):
    port = faulty("spec_gate.py", "target = os.path.realpath(path)", "target = path") / "spec_gate.py"
    one, four = (
        hookproof("conform", port, "--fuzz", 100, *ONE_CELL, "-j", workers, "--format", "jsonl")
        for workers in (1, 4)
    )
    assert one.returncode == 1
    assert tomllib.loads(one.stderr)["case"]
    assert (one.stdout, one.stderr) == (four.stdout, four.stderr)


def test_suite_without_a_generator_is_an_error(hookproof):
    ran = hookproof("conform", "--suite", "guard", "--fuzz", 1)
    assert ran.returncode == 2
    assert "formatter and gate only" in ran.stderr


@pytest.mark.parametrize("generator", GENERATORS.values(), ids=GENERATORS)
def test_replayed_choices_give_the_same_scene(generator):
    for seed in range(200):
        choices = Choices(Random(seed))
        scene = generator.draw(choices)
        assert generator.draw(Choices(choices.made)) == scene


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(st.text(), st.binary() | st.text().map(str.encode))
def test_case_file_reads_back_exactly(name, data):
    content = data.decode(errors="surrogateescape")
    text = "\n".join(
        case_lines({"id": "a", "tool": "Write", "files": {name: as_content(content)}, "expect": "none"})
    )
    assert text.replace("\n", "").isprintable()
    (case,) = load_cases(text.encode(), "a.toml", "a")
    assert spell_out(case.steps[0].files[name]) == content
