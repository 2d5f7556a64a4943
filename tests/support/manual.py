"""The manual's pages, read as Markdown: their code blocks, code spans, links and headings."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

from tests.support.projects import REPO


@dataclass
class Block:
    place: str
    text: str


@dataclass
class Page:
    path: Path

    def __str__(self):
        return self.path.relative_to(REPO).as_posix()

    @cached_property
    def tokens(self):
        return MarkdownIt().enable("table").parse(self.path.read_text("utf-8"))

    def _inline(self, *types):
        children = (child for token in self.tokens for child in token.children or ())
        return [child for child in children if child.type in types]

    def blocks(self, *languages):
        return [
            Block(f"{self}:{token.map[0] + 1}", token.content)
            for token in self.tokens
            if token.type == "fence" and token.info in languages
        ]

    @property
    def spans(self):
        return [span.content for span in self._inline("code_inline")]

    @property
    def links(self):
        links = self._inline("link_open", "image")
        return [link.attrGet("href") or link.attrGet("src") for link in links]

    @property
    def anchors(self):
        """As GitHub makes them from the headings."""
        return {
            re.sub(r"[^\w\- ]", "", self.tokens[index + 1].content.lower()).replace(" ", "-")
            for index, token in enumerate(self.tokens)
            if token.type == "heading_open"
        }


PAGES = [
    Page(path)
    for pattern in ("*.md", "sample_logs/*.md", "docs/**/*.md")
    for path in sorted(REPO.glob(pattern))
]


def page(name):
    return Page(REPO / name)


def blocks(*languages):
    return [block for each in PAGES for block in each.blocks(*languages)]
