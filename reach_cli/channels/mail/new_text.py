"""What a mail adds to its thread: no quotes, no signature."""

import re

import quotequail
from inscriptis import get_text
from mailparser_reply.constants import MAIL_LANGUAGES

from reach_cli.core.bounds import MAIL_TEXT_CHARACTERS

# quotequail knows no Chinese, so these clients' lines are given to it in English.
_CHINESE_INTRO = re.compile(
    r"^(?:.{0,200}\d.{0,200}(?:写道|寫道)[：:]"
    r"|-{2,} *(?:原始邮件|原始郵件|回复的原邮件|转发的?邮件) *-{2,}"
    r"|(?:发件人|寄件者)[：:].*\n(?:发送时间|日期|时间|收件人|寄件日期)[：:].*) *$",
    re.MULTILINE,
)
_OUTLOOK_INTRO = re.compile(r"^From: .*\n(?:Sent|Date): .*\n(?=To: |Subject: )", re.MULTILINE)
_INTRO = "-----Original Message-----"
# The library's own parser drops all that follows "Thanks,", so only its phrases are used.
_CLOSINGS = [
    closing.rstrip(",，.")
    for language in MAIL_LANGUAGES.values()
    for closing in language.get("signatures", ())
    if not closing.startswith("/")
]
_CLOSING = "|".join(
    [*_CLOSINGS, r"--|warm regards|best wishes|sincerely|cheers|此致\s*敬礼|顺祝商祺"]
)
_SENT_FROM = "|".join(
    phrase.replace(".*", ".{0,20}")
    for language in [*MAIL_LANGUAGES.values(), {"sent_from": "发自我的"}]
    if (phrase := language.get("sent_from"))
)
_NAME = r"(?-i:[A-Z][a-z'.-]{0,20}(?: [A-Z][a-z'.-]{0,20}){0,2}|[\u4e00-\u9fff]{2,3})"
# A title or a phone number, but no sentence, postscript or order number.
_DETAIL = r"(?!p\.?s\b|.*(?:order|ref|#|单号|订单))[^\n?？。]{1,40}(?<![.!])"
_SIGNATURE = re.compile(
    r"\n(?:-- \n[\s\S]*"
    rf"|(?:{_SENT_FROM})[^\n?？。,，]{{0,40}}\s*"
    rf"|(?:{_CLOSING})[,，.!！]?(?:\n+{_NAME}(?:\n+{_DETAIL}){{0,4}})?\s*)\Z",
    re.IGNORECASE,
)


def from_html(html: str) -> str:
    html = html[: 10 * MAIL_TEXT_CHARACTERS]
    return from_text("\n".join(line.strip() for line in get_text(html).splitlines()))


def from_text(text: str) -> str:
    text = "\n".join(text[:MAIL_TEXT_CHARACTERS].splitlines())
    text = _OUTLOOK_INTRO.sub(f"{_INTRO}\n", _CHINESE_INTRO.sub(_INTRO, text))
    pieces = quotequail.quote(text, limit=len(text) + 2, quote_intro_line=True)
    lines = pieces[0][1].split("\n")
    quoted = pieces[1][1].split("\n") if len(pieces) > 1 else []
    # Where a quote is marked line by line, answers may stand between and below its lines.
    marked = [number for number, line in enumerate(quoted[:5]) if line.startswith(">")]
    lines += quoted[marked[0] :] if marked else []
    new = "\n".join(line for line in lines if not line.startswith(">")).strip()
    return _SIGNATURE.sub("", new).strip()
