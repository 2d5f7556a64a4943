"""A channel is set up so that others could forge its messages, or read its password.

In WeChat's `plain` mode the signature does not cover the message: whoever sees one request's URL
can speak as any user for five minutes. Feishu without `encrypt_key` signs nothing, and sends its
token in every request. Email with `security: none` sends the password unencrypted.
"""

from collections.abc import Iterator

from reach_cli.config.accounts import EmailAccount, FeishuAccount, WeChatAccount
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.WARNING

_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


def check(registry: Registry) -> Iterator[Finding]:
    for name, account in registry.settings.channels.items():
        unsigned = f'the messages of channel "{name}" are not signed'
        match account:
            case WeChatAccount(mode="plain"):
                yield Finding(unsigned, account.place("mode"), "choose safe mode, here and there")
            case FeishuAccount(encrypt_key=None):
                help = 'set an Encrypt Key on the platform, and here as "encrypt_key"'
                yield Finding(unsigned, account.place("type"), help, lacking=True)
            case EmailAccount(security="none") if account.password and any(
                host and host.template not in _THIS_MACHINE
                for host in (account.smtp_host, account.imap_host)
            ):
                message = f'channel "{name}" sends its password unencrypted'
                yield Finding(message, account.place("security"), "use tls or starttls")
