"""The one parsed form: a flat list of blocks, each a run of styled spans."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from reach_cli.core.reply import Attachment

Style = Literal["bold", "italic", "strike", "code"]

_STYLES: dict[str, Style] = {"strong": "bold", "em": "italic", "s": "strike"}
# Other schemes do things: tg://user and mention://user notify a person.
_SAFE_LINK = re.compile(r"https?://|mailto:|tel:", re.IGNORECASE)
_UNSENDABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufdd0\ufffe\uffff]")
# CommonMark leaves the stars in "**注意：**请", because it expects a space after punctuation.
# A character that is neither keeps the two apart while the text is parsed.
_SPACER = "\ufdd0"
_WIDE = "[\u2018-\u201d\u2026\u3001-\u303f\uff01-\uff20\uff3b-\uff40\uff5b-\uff65]"
_STARS_BY_WIDE = re.compile(rf"(?<={_WIDE})(?=\*\*|~~)|(?<=\*\*|~~)(?={_WIDE})")


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    styles: frozenset[Style] = frozenset()
    link: str = ""


@dataclass(frozen=True, slots=True)
class Block:
    spans: tuple[Span, ...]
    kind: Literal["text", "heading", "code"] = "text"
    marker: str = ""
    """A list item's indent and its bullet or number."""
    quoted: bool = False
    tight: bool = False
    """No blank line stands before it."""
    language: str = ""

    @property
    def text(self) -> str:
        return "".join(span.text for span in self.spans)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return _SAFE_LINK.match(url) is not None


@cache
def _parser() -> MarkdownIt:
    # HTML stays text. So does "[note]: word", which would vanish as a link's definition.
    return _Parser("js-default", {"breaks": True}).disable("reference")


def sendable(text: str) -> str:
    """Without the characters that XML, or UTF-8 itself, cannot carry."""
    return _UNSENDABLE.sub("", text)


def safe_link(url: str) -> str:
    """The URL with everything escaped that could end a link early; empty if it is not a link."""
    link = _parser().normalizeLink(sendable(url).strip())
    return link if _parser().validateLink(link) else ""


def tokens_of(markdown: str) -> list[Token]:
    """Images become links, so that showing a reply fetches nothing."""
    tokens = _parser().parse(_STARS_BY_WIDE.sub(_SPACER, sendable(markdown)))
    for token in tokens:
        token.content = token.content.replace(_SPACER, "")
        if token.children:
            token.children = [new for child in token.children for new in _cleaned(child)]
    return tokens


def _cleaned(token: Token) -> Iterator[Token]:
    token.content = token.content.replace(_SPACER, "")
    if token.type == "image":
        url = str(token.attrs["src"])
        yield Token("link_open", "a", 1, {"href": url})
        yield Token("text", "", 0, content=token.content or url)
        yield Token("link_close", "a", -1)
    else:
        yield token


def to_html(markdown: str) -> str:
    parser = _parser()
    return str(parser.renderer.render(tokens_of(markdown), parser.options, {}))


def parse(markdown: str) -> list[Block]:
    reader = _Reader()
    for token in tokens_of(markdown):
        reader.read(token)
    return reader.blocks


def picture_of(attachment: Attachment) -> str:
    """The URL of an image that needs at most a short title, else nothing."""
    is_bare = attachment.type == "image" and not attachment.text and len(attachment.title) <= 200
    link = safe_link(attachment.image_url or attachment.url) if is_bare else ""
    return link if link.startswith("http") and len(link) <= 2000 else ""


def card_blocks(attachment: Attachment) -> list[Block]:
    """An attachment as text, for a platform with nothing better."""
    link = safe_link(attachment.url or attachment.image_url)
    spans = (
        Span(" ".join(sendable(attachment.title).split()), frozenset(["bold"])),
        Span(sendable(attachment.text).strip()),
        Span(link, link=link),
    )
    shown = [span for span in spans if span.text]
    return [Block((span,), tight=bool(number)) for number, span in enumerate(shown)]


class _Reader:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._lists: list[int | None] = []
        """The next number of each open list; None for bullets."""
        self._bullet = ""
        self._quotes = 0
        self._heading = False
        self._row: list[Span] | None = None
        self._tight = False

    def read(self, token: Token) -> None:
        match token.type:
            case "bullet_list_open" | "ordered_list_open":
                ordered = token.type == "ordered_list_open"
                self._lists.append(int(token.attrs.get("start", 1)) if ordered else None)
            case "bullet_list_close" | "ordered_list_close":
                self._lists.pop()
                self._tight = bool(self._lists)
            case "list_item_open":
                number = self._lists[-1]
                self._bullet = "- " if number is None else f"{number}. "
                self._lists[-1] = None if number is None else number + 1
            case "list_item_close" if self._bullet:
                # A whole answer such as "42." reads as an empty item.
                text, self._bullet = self._bullet.strip(), ""
                self.blocks.append(Block((Span(text),), tight=self._tight))
                self._tight = True
            case "blockquote_open" | "blockquote_close":
                self._quotes += token.nesting
            case "heading_open" | "heading_close" | "thead_open" | "thead_close":
                self._heading = token.nesting > 0
            case "tr_open":
                self._row = []
            case "tr_close":
                self._add(Block(tuple(self._row or ())[1:]))
                self._row, self._tight = None, True
            case "table_close":
                self._tight = False
            case "fence" | "code_block":
                language = re.match(r"[\w+#-]{0,20}", token.info.strip(), re.ASCII)
                code = (Span(token.content.removesuffix("\n")),)
                self._add(Block(code, "code", language=language[0] if language else ""))
            case "hr":
                self._add(Block((Span("———"),)))
            case "inline" if self._row is not None:
                bold: list[Style] = ["bold"] if self._heading else []
                self._row += [Span(" | "), *_spans(token.children or (), bold)]
            case "inline":
                spans = tuple(_spans(token.children or (), []))
                self._add(Block(spans, "heading" if self._heading else "text"))

    def _add(self, block: Block) -> None:
        if not block.text.strip():
            return
        indent = "    " * min(len(self._lists) - 1, 4)
        marker = indent + (self._bullet or "   ") if self._lists else ""
        self.blocks.append(
            replace(block, marker=marker, quoted=self._quotes > 0, tight=self._tight)
        )
        self._bullet, self._tight = "", bool(self._lists)


def _spans(tokens: Iterable[Token], styles: list[Style]) -> Iterator[Span]:
    link = ""
    for token in tokens:
        if token.tag in _STYLES and token.nesting > 0:
            styles.append(_STYLES[token.tag])
        elif token.tag in _STYLES:
            styles.remove(_STYLES[token.tag])
        elif token.tag == "a":
            link = str(token.attrs.get("href", ""))
        elif token.tag == "br":
            yield Span("\n")
        elif token.content:
            code: list[Style] = ["code"] if token.type == "code_inline" else []
            yield Span(token.content, frozenset(styles + code), link)
