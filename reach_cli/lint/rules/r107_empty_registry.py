"""The project has no agents.

Every message would be refused. Agents are the `.yaml` and `.yml` files below `registry.local_dir`,
which is `./agents` unless you change it. `reach init` writes a project to start from.
"""

import os
import shlex
from collections.abc import Iterator

from reach_cli.config.discovery import SETTINGS_FILE
from reach_cli.config.registry import Registry
from reach_cli.core.diagnostic import Severity
from reach_cli.lint.finding import Finding

SEVERITY = Severity.ERROR


def check(registry: Registry) -> Iterator[Finding]:
    settings = registry.settings
    arrive_later = settings.registry.remote or any(
        key.may_register for key in settings.server.api_keys
    )
    if registry.declared_agents or arrive_later:
        return
    if "local_dir" in settings.registry.model_fields_set:
        message = f"there are no agents in {settings.registry.local_dir}"
        help = "correct `local_dir`, or put a .yaml file there for each agent"
    else:
        message = "the registry is empty: there are no agents"
        help = "add agents/NAME.yaml, name a project with -c, or start one: reach init"
        if below := min(registry.root.glob(f"*/{SETTINGS_FILE}"), default=None):
            help = f"name a project, as in: -c {shlex.quote(os.path.relpath(below.parent))}"
    place = settings.place("registry", "local_dir")
    yield Finding(message, place, help, sought="", lacking=True)
