"""What the manual points at exists."""

import re
from functools import cache
from urllib.parse import unquote, urlsplit

import pytest

from tests.support.manual import PAGES, Page, page
from tests.support.projects import REPO


@cache
def anchors(path):
    return Page(path).anchors


def targets(source):
    """Each relative link, with its file and its anchor."""
    for link in source.links:
        url = urlsplit(unquote(link))
        if not url.scheme:
            path = source.path.parent / url.path if url.path else source.path
            yield link, path.resolve(), url.fragment


@pytest.mark.parametrize("source", PAGES, ids=str)
def test_links_and_anchors_lead_somewhere(source):
    broken = [
        link
        for link, path, anchor in targets(source)
        if not path.exists() or (anchor and anchor not in anchors(path))
    ]
    assert broken == []


def test_every_page_is_linked_from_another():
    linked = {path for each in PAGES for _, path, _ in targets(each) if path != each.path}
    assert [str(each) for each in PAGES if "docs/" in str(each) and each.path not in linked] == []


def test_the_sources_that_pages_name_exist():
    named = [span for each in PAGES for span in each.spans if re.match(r"(reach_cli|tests)/", span)]
    named += [
        span for span in page("docs/architecture.md").spans if re.fullmatch(r"[\w/]+(/|\.py)", span)
    ]
    roots = (REPO, REPO / "reach_cli")
    assert "gateway/pipeline.py" in named
    assert [name for name in named if not any((root / name).exists() for root in roots)] == []
