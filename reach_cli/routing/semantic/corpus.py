"""What the model learns from: every text of a registry, labelled with a column of scores."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
import orjson

from reach_cli.config.agent import Agent
from reach_cli.config.declaration import Declaration
from reach_cli.config.registry import Registry
from reach_cli.core.place import Place
from reach_cli.core.text import is_chinese
from reach_cli.routing.arrays import Integers
from reach_cli.routing.descriptions import split_description
from reach_cli.routing.semantic import background
from reach_cli.routing.texts import for_model

_BETWEEN_WORDS = re.compile(r"[._\-]+|(?<=[a-z])(?=[A-Z])")

# The columns after the agents' own, counted from the end.
OUT_OF_SCOPE, ELSEWHERE, CHATTER = -3, -2, -1
NOBODY_COLUMNS = 3


class Kind(IntEnum):
    EXAMPLE = 0
    LABEL = 1
    """A capability's id or a piece of a description."""
    OUT_OF_SCOPE = 2
    BUILT_IN = 3
    NOISE = 4
    EXCLUSION = 5


class Source(NamedTuple):
    declaration: Declaration
    path: tuple[str | int, ...]

    @property
    def place(self) -> Place:
        return self.declaration.place(*self.path)


class Lesson(NamedTuple):
    text: str
    kind: Kind
    label: int
    """A column; for an exclusion, the owner that it counts against."""
    source: Source | None = None
    theme: background.Theme | None = None


class Column(NamedTuple):
    owner: int
    capability: str | None


@dataclass(frozen=True, eq=False)
class Corpus:
    """Lessons run: the agents' by column, out of scope, built in, noise, exclusions."""

    owners: list[tuple[Agent, ...]]
    """Who is scored as one: an agent, or a pool with the cheapest first."""
    columns: list[Column]
    """Sorted by owner."""
    lessons: list[Lesson]

    @cached_property
    def texts(self) -> list[str]:
        return [for_model(lesson.text) for lesson in self.lessons]

    @cached_property
    def kinds(self) -> Integers:
        return np.array([lesson.kind for lesson in self.lessons], np.int8)

    @cached_property
    def labels(self) -> Integers:
        return np.array([lesson.label for lesson in self.lessons])

    @cached_property
    def column_owners(self) -> Integers:
        return np.array([column.owner for column in self.columns], int)

    @cached_property
    def own_count(self) -> int:
        """How many lessons, from the first, speak for an agent."""
        return int((self.kinds <= Kind.LABEL).sum())

    @cached_property
    def chinese_share(self) -> float:
        """Among the agents' lessons, leaving out ids, which are English in any registry."""
        own = zip(self.texts, self.lessons[: self.own_count], strict=False)
        written = [text for text, each in own if each.source and each.source.path != ("id",)]
        return sum(map(is_chinese, written)) / max(len(written), 1)

    @property
    def width(self) -> int:
        return len(self.columns) + NOBODY_COLUMNS

    def digest(self) -> str:
        content = orjson.dumps(self.texts)
        arrays = (self.kinds, self.labels, self.column_owners)
        content += b"".join(array.tobytes() for array in arrays)
        return hashlib.blake2b(content, digest_size=12).hexdigest()


def read_corpus(registry: Registry) -> Corpus:
    agents = sorted(registry.agents.values(), key=lambda agent: agent.name)
    owner_of = {id: tuple(a.name for a in pool) for id, pool in registry.owners.items()}
    domains = Counter(domain for agent in agents for domain in _domains(agent))
    # A domain that most agents share says nothing about any of them.
    idle = {domain for domain, count in domains.items() if count > max(len(agents) / 2, 2)}

    taught: dict[tuple[tuple[str, ...], str], dict[str, tuple[Kind, Source]]] = {}
    home: dict[str, tuple[str, ...]] = {}
    for agent in agents:
        pools = {owner_of[capability.id] for capability in agent.capabilities}
        home[agent.name] = pools.pop() if len(pools) == 1 else (agent.name,)
        for capability, text, kind, source in _agent_texts(agent, idle):
            key = (owner_of[capability] if capability else home[agent.name], capability)
            taught.setdefault(key, {}).setdefault(text, (kind, source))

    owners = {names: at for at, names in enumerate(sorted({names for names, _ in taught}))}
    keys = sorted(taught)
    lessons = [
        Lesson(text, kind, column, source)
        for column, key in enumerate(keys)
        for text, (kind, source) in sorted(taught[key].items())
    ]
    routing = registry.settings.routing
    lessons += (
        Lesson(text, Kind.OUT_OF_SCOPE, OUT_OF_SCOPE, Source(routing, ("out_of_scope", index)))
        for index, text in enumerate(routing.out_of_scope)
    )
    lessons += _built_in()
    lessons += (
        Lesson(text, Kind.EXCLUSION, owners[home[agent.name]], source)
        for agent in agents
        if home[agent.name] in owners
        for text, source in _exclusions(agent)
    )
    return Corpus(
        [tuple(registry.agents[name] for name in names) for names in owners],
        [Column(owners[names], capability or None) for names, capability in keys],
        lessons,
    )


def _domains(agent: Agent) -> set[str]:
    return {capability.id.partition(".")[0] for capability in agent.capabilities}


def _agent_texts(agent: Agent, idle: set[str]) -> Iterator[tuple[str, str, Kind, Source]]:
    """Each with its capability's id, or "" where it names none."""
    for capability in agent.capabilities:
        for index, text in enumerate(capability.examples):
            yield capability.id, text, Kind.EXAMPLE, Source(capability, ("examples", index))
        domain, _, action = capability.id.partition(".")
        name = _BETWEEN_WORDS.sub(" ", action if action and domain in idle else capability.id)
        yield capability.id, name, Kind.LABEL, Source(capability, ("id",))
        for text in _covered(capability.description):
            yield capability.id, text, Kind.LABEL, Source(capability, ("description",))
    only = agent.capabilities[0].id if len(agent.capabilities) == 1 else ""
    for field, texts in (("aliases", agent.aliases), ("examples", agent.examples)):
        for index, text in enumerate(texts):
            yield only, text, Kind.EXAMPLE, Source(agent, (field, index))
    for text in _covered(agent.description):
        yield only, text, Kind.LABEL, Source(agent, ("description",))


def _covered(description: str) -> tuple[str, ...]:
    if not description:
        return ()
    parts = split_description(description)
    return (parts.summary, *parts.covers) if parts.summary else ()


def _exclusions(agent: Agent) -> Iterator[tuple[str, Source]]:
    for index, text in enumerate(agent.excludes):
        yield text, Source(agent, ("excludes", index))
    for text in split_description(agent.description).excludes:
        yield text, Source(agent, ("description",))


def _built_in() -> Iterator[Lesson]:
    kinds = [(Kind.BUILT_IN, CHATTER, theme) for theme in background.CHATTER]
    kinds += [(Kind.BUILT_IN, ELSEWHERE, theme) for theme in background.ELSEWHERE]
    for kind, column, theme in [*kinds, (Kind.NOISE, CHATTER, background.NOISE)]:
        for text in f"{theme.english}|{theme.chinese}".split("|"):
            yield Lesson(text, kind, column, theme=theme)
