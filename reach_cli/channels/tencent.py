"""The signature, cipher, XML and messages that WeChat and WeCom share."""

import base64
import hashlib
import os
import struct
from collections.abc import Mapping
from xml.etree.ElementTree import ParseError

from cryptography.hazmat.primitives import padding
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from reach_cli.channels.channel import Incoming, Request
from reach_cli.channels.markup.dialects import Plain, without_tags
from reach_cli.channels.payload import text_at
from reach_cli.config.accounts import AES_KEY
from reach_cli.core.errors import BadRequest, ReachError, Unauthorized
from reach_cli.core.message import File
from reach_cli.core.secrets import Secret
from reach_cli.resilience.signatures import require_fresh, require_match

TEXT_BYTES = 2048

_PADDING = padding.PKCS7(256)  # Blocks of 32 bytes, though AES has 16.
_MEDIA = {"image": "image", "voice": "audio", "video": "video", "shortvideo": "video"}


class Anchored(Plain):
    """Text messages, in which `<a href>` is the only markup."""

    def escape(self, text: str) -> str:
        return without_tags(text)

    def link(self, label: str, url: str) -> str:
        if label == url or not url.lower().startswith("http"):
            return super().link(label, url)
        return f'<a href="{url}">{self.escape(label)}</a>'


def signature(*fields: str) -> str:
    return hashlib.sha1("".join(sorted(fields)).encode()).hexdigest()


def require_signed(request: Request, token: Secret, now: float, sealed: str | None = None) -> None:
    timestamp, nonce = request.query.get("timestamp", ""), request.query.get("nonce", "")
    offered = request.query.get("signature" if sealed is None else "msg_signature")
    require_match(signature(token.get(), timestamp, nonce, sealed or ""), offered)
    require_fresh(timestamp, now)


class Envelope:
    """Encrypts for one account, which the plaintext names."""

    def __init__(self, key: Secret, account_id: str) -> None:
        if not AES_KEY.fullmatch(key.get()):
            raise ReachError(
                "an EncodingAESKey has 43 letters and digits, and this one does not",
                help="copy it again, whole",
                place=key.place,
            )
        raw = base64.b64decode(f"{key.get()}=")
        self._cipher = Cipher(algorithms.AES(raw), modes.CBC(raw[:16]))
        self._account_id = account_id.encode()

    def seal(self, content: bytes) -> str:
        plain = os.urandom(16) + struct.pack(">I", len(content)) + content + self._account_id
        padder, encryptor = _PADDING.padder(), self._cipher.encryptor()
        sealed = encryptor.update(padder.update(plain) + padder.finalize()) + encryptor.finalize()
        return base64.b64encode(sealed).decode()

    def open(self, sealed: str) -> bytes:
        decryptor, unpadder = self._cipher.decryptor(), _PADDING.unpadder()
        try:
            padded = decryptor.update(base64.b64decode(sealed)) + decryptor.finalize()
            plain = unpadder.update(padded) + unpadder.finalize()
            end = 20 + struct.unpack(">I", plain[16:20])[0]
        except (ValueError, struct.error):
            raise Unauthorized("the message cannot be decrypted with encoding_aes_key") from None
        if plain[end:] != self._account_id:
            raise Unauthorized("the message is for another account")
        return plain[20:end]


def read_xml(body: bytes) -> dict[str, str]:
    try:
        return {child.tag: child.text or "" for child in fromstring(body, forbid_dtd=True)}
    except DefusedXmlException:
        raise BadRequest("XML with a DTD or entities is refused") from None
    except (ParseError, ValueError, LookupError) as error:
        raise BadRequest(f"the body is not XML: {error}") from None


def write_xml(fields: Mapping[str, str | int]) -> bytes:
    def element(name: str, value: str | int) -> str:
        text = str(value).replace("]]>", "]]]]><![CDATA[>")
        inner = value if isinstance(value, int) else f"<![CDATA[{text}]]>"
        return f"<{name}>{inner}</{name}>"

    return f"<xml>{''.join(element(*field) for field in fields.items())}</xml>".encode()


def incoming(fields: Mapping[str, str]) -> Incoming | None:
    """None for an event, such as a follow."""
    kind, user = fields.get("MsgType"), fields.get("FromUserName", "")
    if kind == "event":
        return None
    said = ("Content", "Recognition", "Title", "Description", "Url", "Label")
    media = fields.get("MediaId")
    return Incoming(
        # A MsgId is unique for its sender only.
        id=fields.get("MsgId", "") and f"{user}:{fields['MsgId']}",
        user=user,
        conversation=user,
        text="\n".join(fields[name] for name in said if fields.get(name)),
        address={"to": user, "from": fields.get("ToUserName", "")},
        downloads=[File(_MEDIA.get(kind or "", "file"), url=media)] if media else [],
    )


def error_in(body: object) -> tuple[str, str] | None:
    code = text_at(body, "errcode")
    return None if code in ("", "0") else (code, text_at(body, "errmsg"))
