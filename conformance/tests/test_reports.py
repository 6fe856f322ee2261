"""`hookproof report` and `hookproof diff`."""

import hashlib
import re
import zipfile
from collections import Counter
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

MARKUP = "</pre><script>alert(1)</script> ``` | [link](https://example.org) ![](x) \x1b[2J"


@pytest.fixture(scope="module")
def bundles(hookproof, tmp_path_factory):
    folder = tmp_path_factory.mktemp("reports")
    hook = folder / "<img src=x>.py"
    hook.write_text(f"import sys\nprint({MARKUP!r})\nprint({MARKUP!r}, file=sys.stderr)\n")
    flags = ("--set", "24", "--set", "launch", "--mode", "normal", "--evidence")
    hookproof("conform", *flags, folder / "good.zip")
    hookproof("conform", hook, *flags, folder / "bad.zip")
    return folder / "good.zip", folder / "bad.zip"


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_the_page_leads_with_verdict_and_hash(hookproof, bundles):
    text = Page(hookproof("report", bundles[0]).stdout.partition("</style>")[2]).text
    parts = [
        "Passed",
        hashlib.sha256(bundles[0].read_bytes()).hexdigest(),
        "24/24",
        "project's-apostrophe",
        "MUST",
    ]
    positions = [text.index(part) for part in parts]
    assert positions == sorted(positions)


def test_the_launch_grid_has_a_mark_for_each_of_the_88_rows(hookproof, bundles):
    good, bad = (
        re.findall(r'class="mark (\w+)" title="(.*?)"', hookproof("report", one).stdout) for one in bundles
    )
    assert len({name for _, name in good}) == 88
    assert Counter(look for look, _ in good) == {"pass": 54, "faint": 34}
    assert Counter(look for look, _ in bad) == {"pass": 23, "faint": 34, "fail": 31}


def test_hook_output_stays_text_in_html(hookproof, bundles):
    inside = zipfile.Path(bundles[1], "data/report.html").read_text(encoding="utf-8")
    for page in (Page(inside), Page(hookproof("report", *bundles).stdout)):
        assert "<script>alert(1)</script>" in page.text
        assert "\x1b" not in page.text
        assert not page.tags & {"script", "img", "link"}


def test_hook_output_stays_text_in_markdown(hookproof, bundles):
    page = Page(
        MarkdownIt().enable("table").render(hookproof("report", *bundles, "--format", "markdown").stdout)
    )
    assert "<script>alert(1)</script>" in page.text
    assert "table" in page.tags
    assert not page.tags & {"script", "img", "a"}


def test_several_bundles_stand_side_by_side(hookproof, bundles):
    assert "set 2424/240/24" in Page(hookproof("report", *bundles).stdout).text


def test_the_badge_follows_the_verdict(hookproof, bundles, tmp_path):
    labels = []
    for bundle in bundles:
        hookproof("report", bundle, "-o", tmp_path / "badge.svg")
        labels.append(ElementTree.parse(tmp_path / "badge.svg").getroot().get("aria-label"))
    assert labels == ["hookproof: 112/112 passed, partial", "hookproof: 55 failed"]


def test_a_damaged_bundle_is_not_rendered(hookproof, bundles, tmp_path):
    (tmp_path / "cut.zip").write_bytes(bundles[0].read_bytes()[:-100])
    ran = hookproof("report", tmp_path / "cut.zip")
    assert (ran.returncode, ran.stdout) == (1, "")


def test_diff_names_what_changed(hookproof, bundles):
    same, different = hookproof("diff", bundles[0], bundles[0]), hookproof("diff", *bundles)
    assert (same.returncode, different.returncode) == (0, 1)
    assert "formatter/hard-link: pass -> fail" in different.stdout
    assert "implementation/format_json.py: removed" in different.stdout
