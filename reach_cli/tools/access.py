"""Who may use which tool. Asked when a tool is offered, when it is asked for and when it runs."""

from reach_cli.config.registry import Registry
from reach_cli.config.tool import Tool
from reach_cli.core.errors import Forbidden
from reach_cli.core.message import Message


def permitted(registry: Registry, name: str, message: Message, agent: str | None) -> Tool:
    """The tool, or Forbidden. `agent` is None for a step that a workflow file declares."""
    tool = registry.tools.get(name)
    if tool is None:
        raise Forbidden(f'there is no tool "{name[:100]}"', help="declare it in tools/")
    if refusal := _refusal(registry, tool, message, agent):
        raise refusal
    return tool


def offered(registry: Registry, agent: str, message: Message) -> list[Tool]:
    """The tools that an agent may use in this turn."""
    tools = (registry.tools[name] for name in dict.fromkeys(registry.agents[agent].tools))
    return [tool for tool in tools if not _refusal(registry, tool, message, agent)]


def _refusal(
    registry: Registry, tool: Tool, message: Message, agent: str | None
) -> Forbidden | None:
    declared = registry.agents.get(agent or "")
    if agent is not None and (declared is None or tool.name not in declared.tools):
        return Forbidden(
            f'agent "{agent}" may not use tool "{tool.name}"',
            help="name the tool in the agent's `tools:` list",
            place=declared.place("tools") if declared else None,
        )
    if not tool.allows(message.caller):
        return Forbidden(
            f'caller "{message.caller}" may not use tool "{tool.name}"',
            place=tool.place("allowed_callers"),
        )
    if tool.writes and message.read_only:
        return Forbidden(f'tool "{tool.name}" writes, and this caller is read-only')
    if tool.writes and not registry.settings.actions.enabled:
        return Forbidden(
            f'tool "{tool.name}" writes, and actions are switched off',
            help="set `actions: {enabled: true}` in reach.yaml",
        )
    return None
