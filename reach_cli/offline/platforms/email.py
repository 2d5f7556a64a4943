"""A correspondent's side. Requests and calls here carry a whole mail as their body."""

from collections.abc import Mapping
from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any, ClassVar

from reach_cli.channels.channel import Request
from reach_cli.offline.platforms.player import FILE, Player, Said, Served, Shown, number_for

_OWN = "support@example.com"


class EmailPlayer(Player):
    credentials: ClassVar[Mapping[str, Any]] = {"address": _OWN, "smtp_host": "127.0.0.1"}
    deliveries = 2
    accepted = Served(b"OK", 250)
    errors: ClassVar[Mapping[str, Served]] = {
        "busy": Served(b"4.3.0 Try again later", 451),
        "rate_limit": Served(b"4.7.0 Too many messages", 450),
        "token_expired": Served(b"5.7.8 Authentication credentials invalid", 535),
        "refused": Served(b"5.1.1 No such user", 550),
    }

    def request(self, said: Said) -> Request:
        mail, thread = EmailMessage(policy.SMTP), number_for(said.group or said.user)
        mail["From"] = said.user if "@" in said.user else f"u{number_for(said.user)}@example.org"
        mail["To"], mail["Subject"] = _OWN, "A question"
        mail["Message-ID"] = f"<{said.number}@example.org>"
        mail["References"] = f"<thread{thread}@example.org>"
        if said.by_bot:
            mail["Auto-Submitted"] = "auto-replied"
        mail.set_content(f"{said.text}\n\n-- \nA signature\n\nOn Monday, support wrote:\n> Hello")
        if said.with_file:
            mail.add_attachment(FILE, "image", "png", filename="a.png")
        return Request("POST", {}, {}, mail.as_bytes())

    def api(self, path: str, call: Request) -> Served:
        mail = message_from_bytes(call.body, policy=policy.default)
        body = mail.get_body(("plain",))
        text = body.get_content().replace("\r\n", "\n").rstrip() if body else ""
        return self._show(Shown(str(mail["To"]), text, mail))
