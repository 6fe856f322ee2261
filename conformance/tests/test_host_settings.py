"""Reading settings, plugins and front matter, whatever they hold."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.claude.protocol.components import ComponentFinder
from hookproof.claude.protocol.local_files import names_to_search, read_local
from hookproof.claude.protocol.matchers import select
from hookproof.claude.protocol.payloads import build_payload
from hookproof.claude.protocol.plugins import PluginFolder
from hookproof.claude.protocol.settings import load
from hookproof.claude.protocol.sources import Source
from hookproof.util.errors import HookproofError

quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)
WORDS = st.sampled_from(
    [
        *(
            "hooks",
            "PreToolUse",
            "Stop",
            "matcher",
            "type",
            "command",
            "http",
            "url",
            "args",
            "if",
            "timeout",
        ),
        *("name", "env", "permissions", "disableAllHooks", "userConfig", "pluginConfigs", "Bash(a *)", "("),
    ]
)
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | WORDS
    | st.text(),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(WORDS | st.text(max_size=3), inner, max_size=4)
    ),
    max_leaves=12,
)
HANDLERS = st.fixed_dictionaries(
    {}, optional={"type": st.just("command") | VALUES, "command": WORDS, "if": VALUES, "timeout": VALUES}
)
GROUPS = st.fixed_dictionaries(
    {"hooks": st.lists(HANDLERS | VALUES, max_size=2)}, optional={"matcher": VALUES}
)
DOCUMENTS = VALUES | st.fixed_dictionaries({"hooks": st.dictionaries(WORDS, st.lists(GROUPS, max_size=2))})
GUARD = '{"hooks": [{"type": "command", "command": "exit 2"}]}'


def project(text):
    return load({"r/.claude/settings.json": text}.get, "r")


@quick
@given(DOCUMENTS, DOCUMENTS)
def test_any_json_loads_and_every_dead_handler_has_a_reported_cause(document, manifest):
    text = json.dumps(document, indent=1)
    files = {"r/.claude/settings.json": text, "p/hooks/hooks.json": text}
    config = load(
        (files | {"p/.claude-plugin/plugin.json": json.dumps(manifest)}).get, "r", plugins=[PluginFolder("p")]
    )
    assert all(one.dead in config.load_failures for one in config.handlers if one.dead)
    assert all(1 <= one.line <= one.source.text.count("\n") + 1 for one in config.load_failures)
    payload = build_payload("PreToolUse", cwd="/", home="/", tool="Bash", tool_input={"command": "a b"})
    running, _ = select(config.handlers, payload, "/", "/")
    assert all(one.timeout > 0 and one.keys["type"] == one.type for one in running)


@quick
@given(st.text(alphabet='{}[]",:/*\\\n a1'))
def test_text_that_is_not_a_json_object_is_one_problem_and_runs_nothing(text):
    config = project("x" + text)
    assert [(one.kind, one.effect) for one in config.load_failures] == [("invalid-syntax", "file")]
    assert all(one.dead for one in config.handlers)


@quick
@given(VALUES, st.sampled_from([None, 2]), st.booleans())
def test_each_span_holds_its_value(value, indent, escapes):
    text = json.dumps(value, indent=indent, ensure_ascii=escapes)
    spans = Source("project", "", text).spans
    assert () in spans
    for path, span in spans.items():
        member = value
        for part in path:
            member = member[part]
        assert json.loads(text[span.start : span.end]) == member


@pytest.mark.parametrize(("start", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_problem_names_its_line_and_voids_the_guard(start, newline):
    lines = ['{"hooks": {"PreToolUse": [', f"{GUARD},", '{"hooks": [{"type": "command", "command": "é",']
    config = project(start + newline.join([*lines, '"timeout": "5"}]}]}}']))
    (failure,) = config.load_failures
    assert (failure.line, str(failure)) == (
        4,
        "hooks.PreToolUse[1].hooks[0].timeout: expected number, got string",
    )
    assert [(one.line, one.dead) for one in config.handlers] == [(2, failure), (3, failure)]


def test_a_file_with_a_comment_still_shows_the_handlers_that_it_loses():
    config = project(f'{{\n// "a", \n"hooks": {{"Stop": [{GUARD},]}}}}')
    assert [(one.line, one.dead.line) for one in config.handlers] == [(3, 2)]


@pytest.mark.parametrize("text", ["[" * 200_000, '{"a":' * 100_000, '"' + "\\" * 1_000_001, "/*" * 500_000])
def test_a_huge_broken_file_is_a_syntax_problem(text):
    assert [one.kind for one in project(text).load_failures] == ["invalid-syntax"]


def test_front_matter_hooks_have_their_lines(write):
    hooks = "hooks:\r\n  Stop:\r\n    - hooks:\r\n        - type: command\r\n          command: 'true'\r\n"
    root = write(
        {
            ".claude/agents/a.md": f"---\r\nname: a\r\ndescription: use when: asked\r\n{hooks}---\r\nText",
            ".claude/skills/b/SKILL.md": "---\nhooks:\n  Stop: [\n---\n",
            ".claude/skills/c/SKILL.md": "---\ndescription: no: hooks, and no YAML\n---\n",
        }
    )
    config = load(
        read_local,
        str(root),
        components=ComponentFinder(read_local, names_to_search).in_folder(f"{root}/.claude"),
    )
    assert [(one.layer, one.event, one.line) for one in config.handlers] == [("agent", "SubagentStop", 7)]
    assert [(one.kind, one.source.layer) for one in config.load_failures] == [("invalid-syntax", "skill")]


def test_front_matter_that_would_unfold_without_bound_is_refused():
    levels = "".join(f"  k{level + 1}: &k{level + 1} [{f'*k{level}, ' * 9}]\n" for level in range(9))
    source = Source("skill", "SKILL.md", f"---\nhooks:\n  k0: &k0 x\n{levels}---\n")
    with pytest.raises(HookproofError, match=r"SKILL\.md: more than the limit"):
        load({}.get, None, components=[source])
