"""A notification, an alert or `may_notify` names a channel that does not exist.

Its messages would never arrive. Correct the name, or add the account under `channels`.

```yaml
channels:
  ops: {type: slack, signing_secret: "${SLACK_SECRET}", bot_token: "${SLACK_TOKEN}"}
human:
  notify: {channel: opps, to: C0123}   # ops
```
"""

from collections.abc import Iterator

from reach_cli.config.accounts import Destination
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding, unknown
from reach_cli.lint.walk import declarations

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    channels = registry.settings.channels
    for where in declarations(registry, Destination):
        yield from unknown("channel", where.channel, channels, where.place("channel"))
    for agent in registry.declared_agents:
        for number, name in enumerate(agent.access_policy.may_notify):
            place = agent.place("access_policy", "may_notify", number)
            yield from unknown("channel", name, channels, place)
