"""A notification or an alert does not say to whom on its channel it goes.

Add `to`: a chat, a user or a mail address, as the platform names it. A `webhook` channel needs
none. Without one a `chatwoot` channel opens a ticket, for which it needs `inbox_id` and
`contact_id`.

```yaml
human:
  notify: {channel: ops, to: C0123}
```
"""

from collections.abc import Iterator

from reach_cli.config.accounts import BUILT_IN, ChatwootAccount, Destination
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding
from reach_cli.lint.walk import declarations

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    for where in declarations(registry, Destination):
        account, name = registry.settings.channels.get(where.channel), where.channel
        if where.to or account is None or account.type not in BUILT_IN.keys() - {"webhook"}:
            continue
        if not isinstance(account, ChatwootAccount):
            help = f"write it as {{channel: {name}, to: CHAT_OR_USER}}"
            yield Finding(f'a message on "{name}" needs "to"', where.place(), help, lacking=True)
        elif not (account.inbox_id and account.contact_id):
            help = f'add "inbox_id" and "contact_id" to channel "{name}"'
            yield Finding(
                f'channel "{name}" cannot open tickets', where.place(), help, lacking=True
            )
