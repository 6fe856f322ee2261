"""Editing JSON in place: the result means what it should, and undoing it gives the same bytes back."""

import copy
import json

from hypothesis import given, settings
from hypothesis import strategies as st

from hookproof.util import json_edit

words = st.text('ab"\\,:{}[] \né\u2028', max_size=4)
values = st.recursive(
    st.none() | st.integers() | words,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=3),
    max_leaves=8,
)
layouts = st.sampled_from([{}, {"separators": (",", ":")}, {"indent": 2}, {"indent": 4}, {"indent": "\t"}])


def containers(value, path=()):
    if isinstance(value, dict | list):
        yield path, value
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from containers(value[key], (*path, key))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.dictionaries(words, values, min_size=1, max_size=3), values, layouts, st.booleans(), st.data())
def test_insert_then_delete(document, new, layout, from_windows, data):
    def saved(value):
        text = json.dumps(value, ensure_ascii=False, **layout) + "\n"
        return "\ufeff" + text.replace("\n", "\r\n") if from_windows else text

    changed = copy.deepcopy(document)
    path, holder = data.draw(st.sampled_from(list(containers(changed))))
    path = (*path, "new" if isinstance(holder, dict) else len(holder))
    holder.update(new=new) if isinstance(holder, dict) else holder.append(new)

    edited = json_edit.insert(saved(document), path, new)
    assert json.loads(edited.lstrip("\ufeff")) == changed
    assert edited == saved(changed) or "indent" not in layout
    assert json_edit.delete(edited, path) == saved(document)


def test_numbers_and_escapes_are_not_respelt():
    assert json_edit.delete('{"a": 1, "b": 1.50e0, "\\u0063": 2}', ("a",)) == '{"b": 1.50e0, "\\u0063": 2}'


def test_of_equal_keys_the_last_is_edited():
    assert json_edit.replace('{"a": 1, "a": 2}', ("a",), 3) == '{"a": 1, "a": 3}'
