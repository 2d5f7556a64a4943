"""A file among the agents is empty, or is something else.

Every YAML file in the agents' folder is read as an agent, and in a project with no `agents/`
folder so is every YAML file beside `reach.yaml`. Tools go in `tools/`, workflows in `workflows/`
and scenarios in `scenarios/`. Several agents may share a file, parted by a line of `---`.
"""

from reach_cli.core.diagnostic import Severity

SEVERITY = Severity.ERROR
