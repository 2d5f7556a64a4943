"""Writing blocks out. A platform's dialect overrides what it does differently."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from typing import ClassVar

import regex

from reach_cli.channels.markup.blocks import Block, Span, Style

INVISIBLE = "\u200b"
"""Breaks up what a platform would read as markup, where it offers no escape."""

_NESTING: tuple[Style, ...] = ("bold", "italic", "strike")
_TAG = re.compile(r"<(?=[@/!]|(?:a|at|font)\b)", re.IGNORECASE)
# Only what could be markup is escaped, since a platform may pass the text on as it is.
_MARKDOWN = regex.compile(
    r"[\\`*]|\](?=[(:])|<(?![\s=])|~(?=~)|(?<=~)~|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])"
    r"|^ *\K[#>]|^ *\K[-+=](?=[-=|\s]|$)|^ *\K[|:](?= *:?-)",
    regex.MULTILINE,
)
_WIDE_BRACKETS = str.maketrans("[]", "［］")
_NUMBERED = re.compile(r"^( *\d+)([.)])(?=\s|$)", re.MULTILINE)


def without_tags(text: str) -> str:
    return _TAG.sub(f"<{INVISIBLE}", text)


def literal(text: str) -> str:
    """Markdown that shows this text as it is."""
    return _NUMBERED.sub(r"\1\\\2", _MARKDOWN.sub(r"\\\g<0>", text))


class Plain:
    """No markup at all."""

    marks: ClassVar[Mapping[Style, tuple[str, str]]] = {}
    bullet: ClassVar[str] = "• "
    unescapable: ClassVar[re.Pattern[str] | None] = None
    """Text that the platform would take for markup, and has no way to show as it is."""

    def escape(self, text: str) -> str:
        return text

    def link(self, label: str, url: str) -> str:
        is_itself = label in (url, url.partition(":")[2])
        return self.escape(label if is_itself else f"{label} ( {url} )")

    def code(self, text: str) -> str:
        return self.escape(text)

    def code_block(self, text: str, language: str) -> str:
        return self.escape(text)

    def spans(self, spans: Sequence[Span]) -> str:
        return self._nested(spans, 0)

    def heading(self, spans: Sequence[Span]) -> str:
        return self.spans([Span(s.text, s.styles | {"bold"}, s.link) for s in spans])

    def quote(self, text: str) -> str:
        return "\n".join(f"> {line}" for line in text.split("\n"))

    def mark(self, style: Style, text: str, *, in_word: bool) -> str:
        """`text` is one line with no space at either end."""
        opening, closing = self.marks[style]
        return f"{opening}{text}{closing}"

    def suits(self, blocks: Sequence[Block]) -> bool:
        """Whether there is something to mark up, and nothing that would be taken for markup."""
        if self.unescapable and any(self.unescapable.search(block.text) for block in blocks):
            return False
        styled = any(span.styles or span.link for block in blocks for span in block.spans)
        return styled or any(block.quoted or block.kind != "text" for block in blocks)

    def write(self, blocks: Sequence[Block]) -> str:
        pieces = []
        for number, block in enumerate(blocks):
            if number:
                pieces.append("\n" if block.tight else "\n\n")
            pieces.append(self.quote(self._block(block)) if block.quoted else self._block(block))
        return "".join(pieces)

    def _block(self, block: Block) -> str:
        marker = block.marker.replace("- ", self.bullet)
        if block.kind == "code":
            above = f"{marker}\n" if marker.strip() else ""
            return above + self.code_block(block.text, block.language)
        return marker + (self.heading if block.kind == "heading" else self.spans)(block.spans)

    def _nested(self, spans: Sequence[Span], depth: int) -> str:
        if depth == len(_NESTING):
            runs = groupby(spans, lambda span: (span.link, "code" in span.styles))
            return "".join(self._run("".join(s.text for s in run), *key) for key, run in runs)
        style = _NESTING[depth]
        groups = [
            (styled, self._nested(list(group), depth + 1))
            for styled, group in groupby(spans, lambda s: style in s.styles and style in self.marks)
        ]
        texts = ["", *(text for _, text in groups), ""]
        return "".join(
            self._marked(style, text, texts[number][-1:] + texts[number + 2][:1])
            if styled
            else text
            for number, (styled, text) in enumerate(groups)
        )

    def _run(self, text: str, url: str, is_code: bool) -> str:
        if url:
            return self.link(text, url)
        return self.code(text) if is_code else self.escape(text)

    def _marked(self, style: Style, text: str, neighbours: str) -> str:
        in_word = any(character.isalnum() for character in neighbours)
        return re.sub(r"\S(?:.*\S)?", lambda line: self.mark(style, line[0], in_word=in_word), text)


class Markdown(Plain):
    """CommonMark."""

    marks: ClassVar[Mapping[Style, tuple[str, str]]] = {
        "bold": ("**", "**"),
        "italic": ("*", "*"),
        "strike": ("~~", "~~"),
    }
    bullet = "- "

    def escape(self, text: str) -> str:
        return literal(text)

    def link(self, label: str, url: str) -> str:
        label = self.escape(label.translate(_WIDE_BRACKETS))
        return f"[{label}]({url.replace('(', '%28').replace(')', '%29')})"

    def spans(self, spans: Sequence[Span]) -> str:
        # "!" before a link would make it an image.
        return super().spans(
            [
                replace(span, text=span.text + INVISIBLE)
                if span.text.endswith("!") and following.link and not span.link
                else span
                for span, following in zip(spans, [*spans[1:], Span("")], strict=False)
            ]
        )

    def code(self, text: str) -> str:
        ticks, space = _ticks_around(text, 1), " " if "`" in text else ""
        return f"{ticks}{space}{text}{space}{ticks}"

    def code_block(self, text: str, language: str) -> str:
        ticks = _ticks_around(text, 3)
        return f"{ticks}{language}\n{text}\n{ticks}"

    def mark(self, style: Style, text: str, *, in_word: bool) -> str:
        if in_word and not (text[0].isalnum() and text[-1].isalnum()):
            text = f"{INVISIBLE}{text}{INVISIBLE}"
        return super().mark(style, text, in_word=in_word)


class Unescaped(Markdown):
    """The Markdown of a platform that knows no backslash; see `suits`."""

    unescapable = re.compile(r"[*`\\]|<\S|\]\(|~~|\b_|_\b|^\s*[#>]", re.MULTILINE)

    def escape(self, text: str) -> str:
        return text

    def code(self, text: str) -> str:
        return text

    def code_block(self, text: str, language: str) -> str:
        return text


def _ticks_around(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])
