"""A value has the wrong type or form, or is out of range.

A text field keeps what was typed, so `no`, `12306` and `1.10` need no quotes there. Other values
have these forms:

```yaml
threshold: 0.6          # 0 to 1
timeout_ms: 3000        # a whole number
queue_timeout: 5s       # ms, s, m, h or d
rate_limit: 120/min     # per s, min, hour or day
port: ${PORT:-8700}     # the variable must be set, or have a default
```
"""

from reach_cli.core.diagnostic import Severity

SEVERITY = Severity.ERROR
