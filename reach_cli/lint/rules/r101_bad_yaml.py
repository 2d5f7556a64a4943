r"""A file cannot be read as YAML.

Nothing in that file is checked until this is mended. The usual causes are named in the message:
a tab in the indentation, a full-width colon or space, a missing space after `:` or `-`, and text
that needs quotes because it holds `: ` or starts with `*`, `@` or `!`.

```yaml
description: Orders: status and tracking      # wrong
description: 'Orders: status and tracking'
pattern: "ORD\d+"                             # wrong: \d is no escape
pattern: 'ORD\d+'
```

Files may be saved as UTF-8, UTF-16 or GB18030, with any line ends.
"""

from reach_cli.core.diagnostic import Severity

SEVERITY = Severity.ERROR
