"""A key is not one that reach knows.

It would have no effect, and a misspelt `allowed_callers` would leave an agent open to everyone.
The message says which key was probably meant, or where the key belongs.

Keys that start with `x-` are passed over: use them for notes and for YAML anchors.
`reach schema` gives your editor the list of keys.
"""

from reach_cli.core.diagnostic import Severity

SEVERITY = Severity.ERROR
