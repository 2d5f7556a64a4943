"""A mailbox: read by IMAP, answered by SMTP."""

import asyncio
from email import policy
from email.message import EmailMessage
from email.utils import formatdate
from typing import Any

from reach_cli.channels.channel import Address, Batch, Channel, Content, Event, Part, Request
from reach_cli.channels.mail import ADDRESS
from reach_cli.channels.markup.blocks import card_blocks, to_html
from reach_cli.channels.markup.dialects import Markdown, Plain
from reach_cli.config.accounts import EmailAccount
from reach_cli.config.extras import require_extra
from reach_cli.core.errors import Invalid, Unauthorized
from reach_cli.core.rate import Rate

_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")


class Email(Channel[EmailAccount]):
    settings_type = EmailAccount
    has_distinctive_ids = True
    callers = "email_user"
    account_rate = Rate(30, 60)

    @property
    def takes_webhook(self) -> bool:
        return False

    def verify(self, request: Request) -> Any:
        raise Unauthorized("mail is read from the mailbox, and takes no webhook")

    @property
    def poll_interval(self) -> float | None:
        return self.settings.poll_interval if self.settings.imap_host else None

    @property
    def source(self) -> str:
        return f"{self.settings.address.get()}/{self.settings.folder}"

    async def poll(self, cursor: str) -> Batch:
        require_extra("email")
        from reach_cli.channels.mail.servers import fetch_new

        return await asyncio.to_thread(fetch_new, self.settings, self.peer, cursor)

    def normalise(self, payload: Any) -> Event:
        require_extra("email")
        from reach_cli.channels.mail.reading import read_mail

        return read_mail(payload, self.settings.address.get(), self.settings.authserv_id)

    def render(self, content: Content) -> list[Part]:
        blocks = content.blocks()
        cards = [Markdown().write(card_blocks(card)) for card in content.attachments]
        html = "".join(map(to_html, (content.markdown, *cards)))
        if not blocks:
            return []
        return [{"title": blocks[0].text[:70], "text": Plain().write(blocks), "html": html}]

    def chat_rate(self, address: Address) -> Rate:
        """Also slows a loop with a robot that does not say that it is one."""
        return Rate(30, 3600)

    def address(self, to: str) -> Address:
        if not ADDRESS.fullmatch(to):
            raise Invalid(f'on {self.peer}, "to" is one address, such as support@example.com')
        return {"to": to}

    async def send(self, address: Address, part: Part, key: str) -> None:
        require_extra("email")
        from reach_cli.channels.mail.servers import send_mail

        await send_mail(self.settings, self.peer, self.compose(address, part, key), address["to"])

    def compose(self, address: Address, part: Part, key: str) -> bytes:
        own, thread = self.settings.address.get(), address.get("references")
        mail = EmailMessage(_POLICY)
        mail["From"], mail["To"] = own, self.address(address["to"])["to"]
        # The parser would decode "=?…?=" once more, line breaks and all.
        subject = " ".join((address.get("subject") or part["title"]).split())
        mail["Subject"] = subject.replace("=?", "= ?")
        mail["Date"] = formatdate(self.outbound.clock.now())
        # Some clients answer with In-Reply-To alone, which must lead back to the conversation.
        local = f"{key}.in.{address['conversation']}" if "conversation" in address else key
        mail.set_raw("Message-ID", f"<{local}@{own.rpartition('@')[2]}>")
        if thread:
            # Raw, because folding would encode a long id as if it were words.
            mail.set_raw("In-Reply-To", thread[-1])
            mail.set_raw("References", "\n ".join(thread))
        mail["Auto-Submitted"] = "auto-replied" if thread else "auto-generated"
        mail["X-Auto-Response-Suppress"] = "All"
        mail.set_content(part["text"])
        mail.add_alternative(part["html"], subtype="html")
        return mail.as_bytes()

    async def check(self) -> str:
        require_extra("email")
        from reach_cli.channels.mail.servers import mailbox, smtp_session

        def count_mail() -> int:
            with mailbox(self.settings, self.peer) as (_, folder):
                return folder[b"EXISTS"]

        async with smtp_session(self.settings, self.peer):
            pass
        if not self.settings.imap_host:
            return "SMTP answers"
        count = await asyncio.to_thread(count_mail)
        return f"SMTP answers, and so does IMAP, with {count} in {self.settings.folder}"

    async def register(self, url: str) -> str:
        return "There is nothing to register: reach reads the mailbox itself."
