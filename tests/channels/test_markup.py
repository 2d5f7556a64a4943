import re
import time
from xml.etree.ElementTree import fromstring

import orjson
import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.channels.channel import Content
from reach_cli.channels.markup.blocks import parse
from reach_cli.channels.markup.dialects import Markdown, Plain, literal
from reach_cli.channels.markup.split import utf8_bytes, written
from reach_cli.channels.telegram import _Html
from tests.channels.accounts import channel_for

SAMPLE = """# Your order
**注意：**请在 `ORD_1` 发货前[确认](https://example.com/a_(b)?x=1&y=2)。

1. first *item*
2. second
   - nested

> quoted
"""

PIECES = "word ¦退款¦。¦👨‍👩‍👧¦é¦**¦*¦`¦\n¦\n\n¦- ¦> ¦# ¦<b>¦&¦```\n¦~~¦_¦1. ¦\\¦|¦![¦]¦ "
PIECES = [*PIECES.split("¦"), "[a](https://example.com/x)"]
markdown = st.lists(st.sampled_from(PIECES), max_size=120).map("".join)


def rendered(kind, text):
    return channel_for(kind).render(Content(text))


def test_each_platform_gets_its_own_dialect():
    url = "https://example.com/a_(b)?x=1&amp;y=2"
    assert rendered("slack", SAMPLE)[0]["text"] == (
        f"*Your order*\n\n\u200b*注意：*\u200b请在 `ORD_1` 发货前<{url}|确认>。\n\n"
        "1. first _item_\n2. second\n    • nested\n\n> quoted"
    )
    assert rendered("telegram", SAMPLE)[0]["text"] == (
        f"<b>Your order</b>\n\n<b>注意：</b>请在 <code>ORD_1</code> 发货前"
        f'<a href="{url}">确认</a>。'
        "\n\n1. first <i>item</i>\n2. second\n    • nested\n\n<blockquote>quoted</blockquote>"
    )
    assert rendered("wechat", SAMPLE)[0]["text"].startswith(
        'Your order\n\n注意：请在 ORD_1 发货前<a href="https://example.com/a_(b)?x=1&y=2">确认</a>。'
    )
    assert rendered("wecom", SAMPLE)[0]["markdown"]["content"].startswith("**Your order**\n\n**")
    assert "1. first *item*\n\n2. second" in rendered("dingtalk", SAMPLE)[0]["text"]
    post = orjson.loads(rendered("feishu", SAMPLE)[0]["content"])["zh_cn"]["content"]
    assert post[2][0] == {"tag": "text", "style": ["bold"], "text": "注意："}
    assert "<strong>注意：</strong>请在" in rendered("email", SAMPLE)[0]["html"]


def test_a_table_becomes_lines():
    table = "| Item | Price |\n|--|--|\n| Tea | 5 |\n| Cake | 7 |\n\nThat is all."
    assert (
        Markdown().write(parse(table)) == "**Item** | **Price**\nTea | 5\nCake | 7\n\nThat is all."
    )


@pytest.mark.parametrize(
    "text",
    [
        "42.",
        "-",
        "[注意]: 请勿转账",
        "<script>alert(1)</script>",
        "a_b_c and 2 * 3",
        "C:\\Users\\ann",
    ],
)
def test_what_only_looks_like_markdown_is_kept(text):
    assert Plain().write(parse(text)) == text


def test_where_there_is_no_escape_doubtful_text_goes_plain():
    text = r"**Total**: \*not bold\*"
    assert rendered("slack", text) == [{"text": "Total: *not bold*", "mrkdwn": False}]
    assert rendered("wecom", text) == [
        {"msgtype": "text", "text": {"content": "Total: *not bold*"}}
    ]
    assert rendered("dingtalk", text) == [{"content": "Total: *not bold*"}]


def test_an_image_in_the_text_is_a_link_so_that_nothing_is_fetched():
    [mail] = rendered("email", "![logo](https://example.com/?secret=1)")
    assert mail["html"] == '<p><a href="https://example.com/?secret=1">logo</a></p>\n'


def test_a_cut_falls_at_a_sentence_and_a_long_code_block_stays_code():
    sentences = written(parse("退款已经受理。" * 40), Plain(), 200, utf8_bytes)
    assert all(part.endswith("。") for part in sentences)
    code = written(parse("```py\n" + "print(1)\n" * 50 + "```"), Markdown(), 100)
    assert all(re.fullmatch(r"```py\n(print\(1\)\n)+```", part) for part in code)


def test_a_link_or_a_character_longer_than_a_part_is_still_sent():
    url = "https://example.com/" + "x" * 300
    assert url in "".join(written(parse(f"[here]({url})"), _Html(), 100))
    zalgo = "a" + "\u0301" * 300
    assert "".join(written(parse(zalgo), Plain(), 100, utf8_bytes)) == zalgo


@given(markdown, st.integers(90, 300))
def test_parts_fit_are_valid_and_lose_nothing(text, limit):
    blocks = parse(text)
    parts = written(blocks, _Html(), limit, utf8_bytes)
    shown = ["".join(fromstring(f"<r>{part}</r>").itertext()) for part in parts]
    whole = "".join(fromstring(f"<r>{_Html().write(blocks)}</r>").itertext())
    assert all(utf8_bytes(part) <= limit for part in parts)
    assert all(part.strip() for part in shown)

    def characters(text):
        return [each for each in regex.findall(r"\X", text) if each.strip()]

    assert [each for part in shown for each in characters(part)] == characters(whole)


@given(markdown)
def test_literal_text_parses_back_to_itself(text):
    blocks = parse(literal(text))
    assert not any(span.styles or span.link for block in blocks for span in block.spans)
    assert "".join(Plain().write(blocks).split()) == "".join(text.split())


@pytest.mark.parametrize("piece", ["退", "**a** ", "- x\n", "[", "*_", "a\n\n", "~a", "> "])
def test_a_pathological_reply_is_rendered_in_bounded_time(piece):
    started = time.process_time()
    rendered("wecom", piece * (10_000 // len(piece)))
    assert time.process_time() - started < 10


@pytest.mark.parametrize(("kind", "key"), [("chatwoot", "content"), ("dingtalk", "text")])
def test_markdown_gets_no_needless_escape_and_no_image_by_accident(kind, key):
    assert rendered(kind, "**Hi** [ann], 1 < 2 ~ 3!")[0][key] == "**Hi** [ann], 1 < 2 ~ 3!"
    assert "![" not in rendered(kind, r"Look\![here](https://example.com)")[0][key]
