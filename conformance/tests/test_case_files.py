"""The reader of case files."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.cases.loader import load_cases
from hookproof.util.errors import HookproofError

CASE = '[[case]]\nid = "a"\ntool = "Bash"\nexpect = "block"\n'


def load(text):
    return load_cases(text.encode(), "cases.toml", "mine")


def test_axes_multiply_and_later_ones_win():
    cases = load("""
        [defaults]
        tool = "Bash"
        input = { command = "ls", description = "kept" }
        [axis.place]
        root.cwd = "<root>"
        away = { cwd = "<outside>", expect = "none" }
        [[case]]
        id = "rm"
        expect = "block"
        each = [{ short.input.command = "rm -r", long.input.command = "rm --recursive" }, "place"]
    """)
    assert [case.id for case in cases] == [
        f"mine/rm/{a}/{b}" for a in ("short", "long") for b in ("root", "away")
    ]
    (step,) = cases[3].steps
    assert (step.input, step.cwd) == ({"command": "rm --recursive", "description": "kept"}, "<outside>")
    assert [case.steps[0].expect[0].decision for case in cases[:2]] == ["block", "none"]


def test_steps_inherit_from_the_case_but_write_its_files_once():
    (case,) = load(CASE + 'files.a = "1"\n[[case.step]]\n[[case.step]]\nexpect.exit = 2\n')
    assert [(step.tool, step.files) for step in case.steps] == [("Bash", {"a": "1"}), ("Bash", {})]
    assert (case.steps[1].expect[0].decision, case.steps[1].expect[0].exit) == ("block", 2)


def test_a_file_as_windows_saves_it_is_the_same():
    text = CASE + 'about = "café"\nfiles."a.sh" = """\none\ntwo\n"""\n'
    assert load("\ufeff\r\n" + text.replace("\n", "\r\n")) == load(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CASE + CASE, ":6: a second case has the id `mine/a`"),
        (CASE + CASE.replace('"a"', '"b"') + "inptu.command = 'x'\n", ":9: unknown key `inptu`"),
        (CASE.replace('expect = "block"', 'expect.decison = "block"'), ":4: unknown key `decison`"),
        (CASE.replace("block", "blocked"), ":4: no outcome is named `blocked`"),
        (CASE.replace('expect = "block"', ""), ":1: the case expects nothing"),
        (CASE.replace('expect = "block"', "expect.stderr = {}"), ":1: the case expects nothing"),
        (CASE.replace('tool = "Bash"', ""), ":1: a PreToolUse event needs a `tool`"),
        (CASE + 'timeout = "5"\n', ":5: `timeout`: Expected"),
        (CASE + 'root = "../up"\n', ":5: `root`"),
        (CASE.replace('expect = "block"', 'expect.stdout.matches = "("'), ":4: `stdout`: `(` is no regular"),
        (CASE + 'stdin = [{ repeat = "x", times = 9_000_000_000 }]\n', ":5: more than 256 MiB"),
        ("format = 2\n", ":1: `format`"),
        ("a = " + "[" * 5000, "nested too deeply"),
        (CASE + "input" + ".a" * 5000 + " = 1\n", "nested too deeply"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_fault_gives_file_line_and_cause(text, message):
    with pytest.raises(HookproofError) as raised:
        load(text)
    assert str(raised.value).startswith("cases.toml")
    assert message in str(raised.value)


KEYS = [
    "id",
    "each",
    "step",
    "expect",
    "outcome",
    "files",
    "input",
    "clause",
    "when",
    "exit",
    "stdout",
    "repeat",
    "times",
    "tool",
    "session",
    "stdin",
]
VALUES = st.recursive(
    st.sampled_from(["1", "-1", '"block"', '"x"', "true", "1.5", "1979-05-27", '""']),
    lambda inner: (
        st.lists(inner, max_size=2).map(lambda items: f"[{', '.join(items)}]")
        | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3).map(
            lambda table: "{" + ", ".join(f"{key} = {value}" for key, value in table.items()) + "}"
        )
    ),
    max_leaves=6,
)


@settings(derandomize=True, max_examples=400, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
def test_any_table_is_read_or_refused_with_a_line(keys):
    text = (
        CASE.replace("[[case]]", "[defaults]")
        + "[[case]]\n"
        + "".join(f"{k} = {v}\n" for k, v in keys.items())
    )
    try:
        outcome = all(step.expect for case in load(text) for step in case.steps)
    except HookproofError as error:
        outcome = str(error).split(":")[1].isdigit()
    assert outcome
