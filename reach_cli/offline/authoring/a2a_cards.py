"""An agent from an A2A card, of version 0.3 or 1.0."""

import re
from typing import Any
from urllib.parse import urljoin

from reach_cli.config.names import agent_name, capability_id, slug
from reach_cli.offline.authoring.drafts import AgentDraft, Drafts, literal, unused
from reach_cli.offline.authoring.sources import Source

# An agent's work takes longer than the default for a plain HTTP call allows.
_TIMEOUT_MS = 60_000


def is_card(content: Any) -> bool:
    marks = ("skills", "supportedInterfaces", "protocolVersion", "defaultInputModes")
    return isinstance(content, dict) and any(key in content for key in marks)


def add_card(source: Source, drafts: Drafts, name: str | None) -> None:
    card = source.content
    name = name or agent_name(slug(source.text(card, "name", of="the A2A card")))
    name = unused(name, {agent.name.casefold() for agent in drafts.agents})
    agent = AgentDraft(
        name,
        f"Imported from the A2A card {source.name}.",
        source.text(card, "description"),
        source.text(card, "version"),
        transport=_transport(source, name, drafts.notes),
    )
    for skill in source.objects(card.get("skills") or [], '"skills"'):
        title = source.text(skill, "name")
        action = slug(source.text(skill, "id")) or slug(title)
        capability = agent.capability(unused(capability_id(action, name), agent.capabilities))
        tags = ", ".join(filter(None, source.texts(skill, "tags")))
        parts = filter(None, (title, source.text(skill, "description"), tags))
        capability.description = ". ".join(part.rstrip(".。") for part in parts)
        # Some examples are JSON for programs, which no user would type.
        examples = source.texts(skill, "examples")
        capability.examples = [text for text in examples if not text.startswith("{")]
    if not agent.capabilities:
        agent.capability(capability_id("", name))
    drafts.agents.append(agent)


def _transport(source: Source, name: str, notes: list[str]) -> dict[str, Any] | None:
    card = source.content
    main = {"url": card.get("url"), "transport": card.get("preferredTransport")}
    listed = card.get("supportedInterfaces") or card.get("additionalInterfaces") or []
    interfaces = [main, *source.objects(listed, "the interfaces")]
    spoken = [
        each
        for each in interfaces
        if source.text(each, "url")
        and (source.text(each, "protocolBinding") or source.text(each, "transport")).upper()
        in ("", "JSONRPC")
    ]
    if not spoken:
        notes.append(f"{name} has no JSON-RPC interface, which reach needs to call it")
        return None
    newest = max(spoken, key=lambda each: source.text(each, "protocolVersion"))
    url = source.text(newest, "url")
    if source.url and url.startswith("/"):
        url = urljoin(re.sub("(?<=//)[^/]*@", "", source.url), url)
    if card.get("securityRequirements") or card.get("security"):
        notes.append(f"{name} asks for credentials: add api_key or headers to its transport")
    return {"type": "a2a", "endpoint": literal(url), "timeout_ms": _TIMEOUT_MS}
