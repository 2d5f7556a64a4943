"""From a mail's bytes to a message."""

import base64
import hashlib
import re
from email import message_from_bytes, policy
from email.message import EmailMessage, MIMEPart

from reach_cli.channels.channel import Incoming
from reach_cli.channels.mail import ADDRESS, new_text
from reach_cli.core.bounds import MAIL_BYTES, REPLY_BYTES
from reach_cli.core.errors import BadRequest, Unauthorized
from reach_cli.core.message import File, scope_key

_ROBOT = re.compile(r"(?:mailer-daemon|postmaster|bounces?|no[-_.]?reply|do[-_.]?not[-_.]?reply)\b")
_ASIDE = re.compile(r'"(?:[^"\\]|\\.)*"|\([^()]*\)')
_DMARC = re.compile(r"^dmarc\s*=\s*(\w+)(?:.*\bheader\.from\s*=\s*([\w.-]+))?")
_MESSAGE_ID = re.compile(r"<[!-;=?-~]{1,250}>")
_REPLY_PREFIX = re.compile(r"^(?:\s*(?:re|回复|答复|回覆)\s*[:：])+\s*", re.IGNORECASE)
_OUR_ANSWER = re.compile(r"<d_[\w-]+\.in\.([0-9a-f]{32})@")
_MOST_REFERENCES = 20


def read_mail(raw: bytes, own_address: str, authserv_id: str | None) -> Incoming | None:
    """None for a mail that must get no automatic answer."""
    mail = message_from_bytes(raw, policy=policy.default)
    name, sender = _sender(mail)
    if not sender or sender == own_address.lower() or _is_automatic(mail, sender):
        return None
    dmarc = _dmarc(mail, authserv_id, sender)
    if dmarc == "fail":
        raise Unauthorized("the sender failed DMARC")
    own_ids = _ids(mail, "Message-ID")[:1]
    parents = _ids(mail, "References") or _ids(mail, "In-Reply-To")
    id_ = own_ids[0] if own_ids else hashlib.sha256(raw).hexdigest()
    thread = [*parents[:1], *parents[1:][-_MOST_REFERENCES:], *own_ids]
    ours = _OUR_ANSWER.search(" ".join(parents))
    conversation = ours[1] if ours else scope_key(thread[0] if thread else id_)
    subject = _REPLY_PREFIX.sub("", _header(mail, "Subject"))
    body = mail.get_body(("plain", "html"))
    text = _new_text(body) if body else ""
    return Incoming(
        id=scope_key(sender, id_),
        user=sender,
        conversation=conversation,
        text=text or subject,
        # Never Reply-To or Return-Path: with a forged From, they would get another's answer.
        address={
            "to": sender,
            "subject": f"Re: {subject}".strip(),
            "references": thread,
            "conversation": conversation,
        },
        files=[
            _file(part, is_whole=len(raw) < MAIL_BYTES)
            for part in mail.walk()
            if part is not body and _is_file(part)
        ],
        metadata={"subject": subject, "sender_name": name},
        read_only=dmarc != "pass",
    )


def _repaired(text: str) -> str:
    """Raw UTF-8 in a header arrives as surrogates."""
    return text.encode(errors="surrogateescape").decode(errors="replace")


def _header(mail: EmailMessage, name: str) -> str:
    return " ".join(_repaired(str(mail.get(name, ""))).split())


def _raw(mail: EmailMessage, name: str) -> str:
    values = (value for key, value in mail.raw_items() if key.lower() == name.lower())
    return " ".join(_repaired(" ".join(values)).split())


def _sender(mail: EmailMessage) -> tuple[str, str]:
    """The standard parser finds no address in `Lee, Ann <a@b>`, and a wrong one in `x@y <a@b>`."""
    raw = _raw(mail, "From")[:1000]
    if "@" not in raw:
        return "", ""
    bare = _ASIDE.sub("", raw)
    addresses = re.findall(r"<([^<>]*)>", bare) or [bare]
    address = addresses[0].strip().lower()
    if len(addresses) > 1 or not ADDRESS.fullmatch(address):
        raise BadRequest("the mail does not name one sender")
    name = str(policy.default.header_factory("Comments", raw.rpartition("<")[0]))
    return name.strip(' "'), address


def _ids(mail: EmailMessage, name: str) -> list[str]:
    return [id_ for id_ in _MESSAGE_ID.findall(_raw(mail, name)) if "=?" not in id_]


def _is_automatic(mail: EmailMessage, sender: str) -> bool:
    return (
        _header(mail, "Auto-Submitted").lower().split(";")[0].strip() not in ("", "no")
        or _header(mail, "Return-Path") == "<>"
        or _header(mail, "Precedence").lower() in ("bulk", "list", "junk", "auto_reply")
        or any(name in mail for name in ("List-Id", "X-Autoreply", "X-Autorespond"))
        or mail.get_content_type() == "multipart/report"
        or _ROBOT.match(sender) is not None
    )


def _dmarc(mail: EmailMessage, authserv_id: str | None, sender: str) -> str | None:
    """By the topmost result only: those below it came with the mail."""
    results = _ASIDE.sub("", _header(mail, "Authentication-Results"))
    server, *checks = (piece.strip().lower() for piece in results.split(";"))
    if not authserv_id or server.split()[:1] != [authserv_id.lower()]:
        return None
    found = {match for check in checks for match in _DMARC.findall(check)}
    result, domain = found.pop() if len(found) == 1 else (None, "")
    # The server may have read another address in the same header.
    is_senders = bool(domain) and sender.endswith((f"@{domain}", f".{domain}"))
    return result if is_senders or result != "pass" else None


def _new_text(body: MIMEPart) -> str:
    charset = body.get_content_charset("utf-8")
    # Mail that says gb2312 often holds characters that only its successors have.
    charset = {"gb2312": "gb18030", "gbk": "gb18030", "us-ascii": "utf-8"}.get(charset, charset)
    try:
        # UTF-7 can spell half a character, which could not be stored.
        text = _content(body).decode(charset, errors="replace").encode(errors="replace").decode()
    except (LookupError, ValueError):
        text = _content(body).decode(errors="replace")
    return (new_text.from_html if body.get_content_subtype() == "html" else new_text.from_text)(
        text
    )


def _content(part: MIMEPart) -> bytes:
    content = part.get_payload(decode=True)
    return content if isinstance(content, bytes) else b""


def _is_file(part: MIMEPart) -> bool:
    is_text = part.get_content_maintype() == "text"
    return not part.is_multipart() and (bool(part.get_filename()) or not is_text)


def _file(part: MIMEPart, *, is_whole: bool) -> File:
    content = _content(part)
    data = base64.b64encode(content).decode() if is_whole and len(content) <= REPLY_BYTES else None
    return File(_repaired(part.get_filename("")) or None, part.get_content_type(), data=data)
