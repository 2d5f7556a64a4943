"""Agents from Rasa's intents and semantic-router's routes."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from reach_cli.config.names import agent_name, capability_id, means_no_agent, slug
from reach_cli.offline.authoring.drafts import AgentDraft, Drafts, unused
from reach_cli.offline.authoring.sources import Source

# [text](entity), [text]{"entity": ...} and [text][{"entity": ...}, ...]
_ENTITY = re.compile(r"\[([^\[\]]+)\](?:\([^()]*\)|\{[^{}]*\}|\[\s*\{[^\[\]]*\}\s*\])")


@dataclass(frozen=True, slots=True)
class Intent:
    label: str
    examples: list[str]
    description: str = ""


def is_rasa(content: Any) -> bool:
    return isinstance(content, dict) and ("nlu" in content or "rasa_nlu_data" in content)


def rasa_intents(source: Source, notes: list[str]) -> Iterator[Intent]:
    if isinstance(legacy := source.content.get("rasa_nlu_data"), dict):
        for row in source.objects(legacy.get("common_examples"), '"common_examples"'):
            yield Intent(source.text(row, "intent", of="an example"), [source.text(row, "text")])
        return
    entries = source.objects(source.content.get("nlu") or [], '"nlu"')
    intents = [entry for entry in entries if "intent" in entry]
    if len(intents) < len(entries):
        notes.append(f"{source.name}: synonyms, regexes and lookup tables were left out")
    for entry in intents:
        examples = [_ENTITY.sub(r"\1", text) for text in _rasa_examples(source, entry)]
        yield Intent(source.text(entry, "intent", of="an intent"), examples)


def _rasa_examples(source: Source, entry: dict[str, Any]) -> list[str]:
    if isinstance(listed := entry.get("examples"), list):
        return [source.text(it if isinstance(it, dict) else {"text": it}, "text") for it in listed]
    lines = (line.strip() for line in source.text(entry, "examples").split("\n"))
    return [line.removeprefix("-") for line in lines if not line.startswith("#")]


def is_routes(content: Any) -> bool:
    routes = _routes(content)
    return isinstance(routes, list) and any(
        isinstance(route, dict) and "utterances" in route for route in routes
    )


def route_intents(source: Source, notes: list[str]) -> Iterator[Intent]:
    routes = source.objects(_routes(source.content), "the routes")
    if any(route.get("score_threshold") is not None for route in routes):
        notes.append(
            f"{source.name}: score_threshold was left out, since reach's threshold is on "
            "confidence and not on similarity; choose one with: reach replay"
        )
    for route in routes:
        label, description = (
            source.text(route, "name", of="a route"),
            source.text(route, "description"),
        )
        yield Intent(label, source.texts(route, "utterances"), description)


def _routes(content: Any) -> Any:
    return content.get("routes", [content]) if isinstance(content, dict) else content


class IntentAgents:
    """An agent for each intent, or one agent `into` which they all go as capabilities."""

    def __init__(self, drafts: Drafts, into: str | None) -> None:
        self._drafts = drafts
        self._into = into
        # One intent may be spread over several files, and two may have the same slug.
        self._agents: dict[str, AgentDraft] = {}
        self._ids: dict[str, str] = {}
        self._taken_ids: set[str] = set()

    def add(self, intents: Iterable[Intent], source: Source) -> None:
        names = {agent.name.casefold() for agent in self._drafts.agents}
        for intent in intents:
            if means_no_agent(intent.label) or intent.label == "nlu_fallback":
                self._drafts.out_of_scope += intent.examples
                continue
            # Rasa's faq/ask_price is one of the questions that faq answers.
            group, _, action = intent.label.partition("/")
            if self._into:
                group, action = self._into, intent.label
            if group not in self._agents:
                names.add((name := unused(agent_name(group), names)).casefold())
                self._agents[group] = AgentDraft(name, f"Imported from {source.name}.")
                self._drafts.agents.append(self._agents[group])
            agent = self._agents[group]
            if intent.label not in self._ids:
                id = unused(capability_id(slug(action), agent.name), self._taken_ids)
                self._ids[intent.label] = id
                self._taken_ids.add(id.casefold())
            capability = agent.capability(self._ids[intent.label])
            capability.examples += intent.examples
            described = capability if action else agent
            described.description = described.description or intent.description
