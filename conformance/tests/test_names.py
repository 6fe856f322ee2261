"""A name means one thing, so that a search for it finds one place."""

import ast
from collections import Counter

from hookproof.util.paths import PACKAGE

MODULES = [path for path in PACKAGE.rglob("*.py") if path.name != "__init__.py"]


def repeated(names):
    return [name for name, times in Counter(names).items() if times > 1]


def test_no_two_files_share_a_name():
    """Those of the commands are named after them."""
    assert repeated(path.name for path in MODULES if path.parent.name != "cli") == []


def test_no_two_public_classes_share_a_name():
    trees = [ast.parse(path.read_bytes()) for path in MODULES]
    names = [node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef)]
    assert repeated(name for name in names if not name.startswith("_")) == []
