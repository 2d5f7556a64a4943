"""IMAP and SMTP. Whatever goes wrong is a CallFailed."""

import ssl
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import date, timedelta

import aiosmtplib
from imapclient import IMAPClient
from imapclient.exceptions import IMAPClientError, LoginError

from reach_cli.channels.channel import Batch
from reach_cli.config.accounts import EmailAccount
from reach_cli.core.bounds import MAIL_BYTES
from reach_cli.core.errors import CallFailed

_MAILS_AT_ONCE = 10
_LOGIN_CURE = "check username and password; many providers want an app password"


def _security(account: EmailAccount, port: int) -> str:
    return account.security or ("starttls" if port in (25, 143, 587) else "tls")


def _login(account: EmailAccount) -> tuple[str, str]:
    password = account.password.get() if account.password else ""
    return (account.username or account.address).get(), password


@contextmanager
def mailbox(account: EmailAccount, peer: str) -> Iterator[tuple[IMAPClient, dict[bytes, int]]]:
    """The folder, opened read-only so that people still see which mail is new. This blocks."""
    host = account.imap_host.get() if account.imap_host else ""
    security, trust = _security(account, account.imap_port), ssl.create_default_context()
    try:
        with IMAPClient(
            host,
            account.imap_port,
            ssl=security == "tls",
            ssl_context=trust,
            timeout=account.timeout,
        ) as client:
            if security == "starttls":
                client.starttls(trust)
            client.login(*_login(account))
            yield client, client.select_folder(account.folder, readonly=True)
    except LoginError:
        raise CallFailed(f"the IMAP server of {peer} refused the login", help=_LOGIN_CURE) from None
    except (IMAPClientError, OSError, UnicodeError) as error:
        cure = "check imap_host, imap_port, security and folder"
        raise CallFailed(f"could not read the mailbox of {peer}: {error}", help=cure) from None


def fetch_new(account: EmailAccount, peer: str, cursor: str) -> Batch:
    """The cursor is UIDVALIDITY, the last UID read, and the last UID that was there at first."""
    with mailbox(account, peer) as (client, folder):
        validity, last, backlog = map(int, cursor.split(":")) if cursor else (0, 0, 0)
        if validity != folder[b"UIDVALIDITY"]:
            validity, last = folder[b"UIDVALIDITY"], 0
            backlog = max(client.search("ALL"), default=0)
        # `n:*` holds the newest mail even when its UID is below n.
        known = max(last, backlog)
        uids = [uid for uid in client.search(["UID", f"{known + 1}:*"]) if uid > known]
        if last < backlog:
            # Of the mail that was already there, only what is recent and unread is answered.
            recent = client.search(["UNSEEN", "SINCE", date.today() - timedelta(days=1)])
            uids += [uid for uid in recent if last < uid <= backlog]
        uids = sorted(uids)[:_MAILS_AT_ONCE]
        found = client.fetch(uids, [f"BODY.PEEK[]<0.{MAIL_BYTES}>"])
        mails = [found[uid][b"BODY[]<0>"] for uid in uids if found[uid].get(b"BODY[]<0>")]
        return Batch(mails, f"{validity}:{max(uids, default=known)}:{backlog}")


@asynccontextmanager
async def smtp_session(account: EmailAccount, peer: str) -> AsyncIterator[aiosmtplib.SMTP]:
    security = _security(account, account.smtp_port)
    client = aiosmtplib.SMTP(
        hostname=account.smtp_host.get(),
        port=account.smtp_port,
        use_tls=security == "tls",
        start_tls=security == "starttls",
        timeout=account.timeout,
    )
    connected = False
    try:
        await client.connect()
        await client.ehlo()
        if account.password and client.supports_extension("auth"):
            await client.login(*_login(account))
        connected = True
        yield client
        with suppress(aiosmtplib.SMTPException, OSError):
            await client.quit()
    except (aiosmtplib.SMTPException, OSError) as error:
        raise _smtp_failure(error, peer, connected) from None
    finally:
        client.close()


async def send_mail(account: EmailAccount, peer: str, mail: bytes, to: str) -> None:
    async with smtp_session(account, peer) as client:
        await client.sendmail(account.address.get(), [to], mail)


def _smtp_failure(error: Exception, peer: str, connected: bool) -> CallFailed:
    if isinstance(error, aiosmtplib.SMTPRecipientsRefused):
        error = error.recipients[0]
    if isinstance(error, aiosmtplib.SMTPResponseException) and error.code >= 400:
        return CallFailed(
            f"the SMTP server of {peer} answered {error.code}: {error.message[:200]}",
            maybe_sent=False,
            passing=error.code < 500,
            help=_LOGIN_CURE if isinstance(error, aiosmtplib.SMTPAuthenticationError) else None,
        )
    return CallFailed(
        f"could not send through the SMTP server of {peer}: {error}",
        maybe_sent=connected and not isinstance(error, aiosmtplib.SMTPNotSupported),
        passing=True,
        help=None if connected else "check smtp_host, smtp_port and security",
    )
