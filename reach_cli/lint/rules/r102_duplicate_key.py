"""A key stands twice in one mapping.

Most YAML readers keep the last and silently drop the first, so a second `examples:` would erase
the list above it. Merge the two, or remove one.
"""

from reach_cli.core.diagnostic import Severity

SEVERITY = Severity.ERROR
