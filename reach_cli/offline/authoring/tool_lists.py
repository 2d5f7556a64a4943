"""Tools from an MCP server's `tools/list`, or from the `tools` of an OpenAI request."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from reach_cli.config.values import typed
from reach_cli.offline.authoring.drafts import Drafts, ToolDraft, literal, unused
from reach_cli.offline.authoring.sources import Source

_SCHEMA_KEYS = ("inputSchema", "parameters", "input_schema")
_LOCKED = """\
Nobody may use it yet. If what it reads or changes belongs to one user, replace `public` with
`bind: {ARGUMENT: user_id}`. Then remove `allowed_callers`."""


@dataclass(frozen=True, slots=True)
class ToolOptions:
    """What a list of tools does not say."""

    mcp_url: str | None = None
    mcp_command: Sequence[str] = ()
    bind: Mapping[str, str] = field(default_factory=dict)
    public: bool = False


def is_tool_list(content: Any) -> bool:
    entries = _entries(content)
    return isinstance(entries, list) and any(
        isinstance(entry, dict)
        and (entry.get("type") == "function" or any(key in entry for key in _SCHEMA_KEYS))
        for entry in entries
    )


def add_tools(source: Source, drafts: Drafts, options: ToolOptions) -> None:
    taken = {tool.name.casefold() for tool in drafts.tools}
    added = []
    for entry in source.objects(_entries(source.content), "the tools"):
        if entry.get("type", "function") != "function":
            drafts.notes.append(f'{source.name}: the built-in tool "{entry["type"]}" was left out')
            continue
        described = entry["function"] if isinstance(entry.get("function"), dict) else entry
        added.append(_tool(source, described, options, taken))
        taken.add(added[-1].name.casefold())
    drafts.tools += added
    if locked := sum("allowed_callers" in tool.fields for tool in added):
        drafts.notes.append(
            f"{locked} of the tools are closed to every caller until you say whose data they "
            "touch: see the top of each file, or import with --bind or --public"
        )
    if not options.mcp_url and not options.mcp_command:
        drafts.notes.append(
            "the tools cannot be called yet: give each `http` or `mcp`, or import with "
            "--mcp-url or --mcp-command"
        )
    if _answer(source.content).get("nextCursor"):
        drafts.notes.append(f"{source.name} is one page of a longer list: import the rest too")


def _tool(source: Source, tool: dict[str, Any], options: ToolOptions, taken: set[str]) -> ToolDraft:
    given = literal(source.text(tool, "name", of="a tool"))
    name = unused(given, taken)
    schema: Any = next((tool[key] for key in _SCHEMA_KEYS if tool.get(key)), {"properties": {}})
    if not isinstance(schema, dict) or not isinstance(schema.get("properties", {}), dict):
        raise source.fault(f'the parameters of "{given}" must be a JSON Schema object')
    hints = tool["annotations"] if isinstance(tool.get("annotations"), dict) else {}
    fields: dict[str, Any] = {}
    if title := source.text(tool, "title") or source.text(hints, "title"):
        fields["title"] = literal(title)
    fields["description"] = source.text(tool, "description")
    fields["behavior"] = "read_only" if typed(hints.get("readOnlyHint")) is True else "write"
    bind = {
        key: value for key, value in options.bind.items() if key in schema.get("properties", {})
    }
    fields |= {"bind": bind} if bind else {"public": True}
    comment = f"Imported from {source.name}."
    if not bind and not options.public:
        fields["allowed_callers"] = []
        comment += f"\n{_LOCKED}"
    if options.mcp_url or options.mcp_command:
        server = {"url": options.mcp_url} if options.mcp_url else {"command": options.mcp_command}
        fields["mcp"] = {**server, "tool": given} if name != given else server
    fields["parameters"] = {"type": "object", **typed(schema)}
    return ToolDraft(name, comment, fields)


def _answer(content: Any) -> dict[str, Any]:
    """The list may be saved with its JSON-RPC envelope."""
    inner = content.get("result", content) if isinstance(content, dict) else None
    return inner if isinstance(inner, dict) else {}


def _entries(content: Any) -> Any:
    answer = _answer(content)
    return answer.get("tools") or answer.get("functions") or content
