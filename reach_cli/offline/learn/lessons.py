"""Which rows can teach the router something, and the edits that teach it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from reach_cli.config.editing import add_examples, add_excludes, append_items
from reach_cli.config.examples import taught_texts
from reach_cli.config.project import settings_path
from reach_cli.config.registry import Registry
from reach_cli.core.decision import NO_AGENT, Via
from reach_cli.core.text import bare
from reach_cli.offline.depersonalising import depersonalised
from reach_cli.offline.logs import LogRow
from reach_cli.offline.replay.outcome import Outcome, receiver
from reach_cli.offline.replay.tally import fold_of

_LONGEST = 300

KNOWN = "are in the registry already"
CONTRADICTS = "are another agent's example; correct the label or the example"
DISPUTED = "have different labels in different rows"
FOLLOW_UP = "continue a conversation, and may mean nothing alone"
SETTLED = "are decided before the model, by a rule, an alias, a pick or a name"
TOO_LONG = f"are empty, or longer than {_LONGEST} characters"


@dataclass(frozen=True, slots=True)
class Lesson:
    text: str
    agent: str
    """NO_AGENT for a text that is out of scope."""
    capability: str | None
    excluded: bool
    """It counts against the agent."""
    fold: int
    urgency: float
    """Above 1 for a mistake; else how far the router was from sure."""


def as_example(text: str) -> str:
    return depersonalised(" ".join(text.split())[: _LONGEST + 1])


def lessons_from(
    outcomes: Iterable[Outcome], registry: Registry
) -> tuple[list[Lesson], Counter[str]]:
    """The lessons, most urgent first, and why the other labelled rows give none."""
    taught, left_out = taught_texts(registry), Counter[str]()
    excluded = {(name, bare(t)) for name, agent in registry.agents.items() for t in agent.excludes}
    found: dict[str, dict[tuple[str, bool], Lesson]] = {}
    last_label: dict[tuple[str, ...], str] = {}
    for outcome in outcomes:
        row, span = outcome.row, outcome.current
        agent = row.expected_agent or row.rejected_agent
        if agent is None or (not row.expected_agent and agent not in registry.agents):
            continue
        under_way = last_label.get(row.session, span.conversation.agent)
        if row.session_id and row.expected_agent:
            last_label[row.session] = row.expected_agent
        text = as_example(row.query)
        key, against = bare(text), not row.expected_agent
        if not 0 < len(text) <= _LONGEST:
            left_out[TOO_LONG] += 1
        elif example := taught.get(key):
            left_out[KNOWN if (example.agent == agent) != against else CONTRADICTS] += 1
        elif (agent, key) in excluded:
            left_out[KNOWN if against else CONTRADICTS] += 1
        elif span.decision.confidence == 1 and span.decision.via is not Via.SEMANTIC:
            left_out[SETTLED] += 1
        elif agent == under_way != NO_AGENT:
            left_out[FOLLOW_UP] += 1
        else:
            got, sure = receiver(span.decision, agent, registry), span.decision.confidence
            capability = row.expected_capability
            right = got == agent and capability in (None, span.decision.matched_capability)
            urgency = 2 if against or not right else sure if got == NO_AGENT else 1 - sure
            lesson = Lesson(text, agent, capability, against, fold_for(row), urgency)
            found.setdefault(key, {}).setdefault((agent, against), lesson)
    lessons: list[Lesson] = []
    for labels in found.values():
        owners = [agent for agent, against in labels if not against]
        if len(owners) > 1 or any((agent, True) in labels for agent in owners):
            left_out[DISPUTED] += len(labels)
        else:
            lessons += labels.values()
    return sorted(lessons, key=lambda lesson: -lesson.urgency), left_out


def fold_for(row: LogRow) -> int:
    return fold_of(row.session_id or bare(as_example(row.query)))


def edits_for(registry: Registry, lessons: Sequence[Lesson]) -> dict[str, str]:
    """The new text of each file that changes."""
    lists: dict[tuple[str, str | None, bool], list[str]] = {}
    for lesson in lessons:
        lists.setdefault((lesson.agent, lesson.capability, lesson.excluded), []).append(lesson.text)
    edits: dict[str, str] = {}
    for (name, capability, excluded), texts in lists.items():
        agent = registry.agents.get(name)
        path = agent.place().path if agent else settings_path(registry)
        text = edits.get(path, registry.files.get(path, ""))
        if agent is None:
            edits[path] = append_items(text, ("routing", "out_of_scope"), texts)
        elif excluded:
            edits[path] = add_excludes(text, name, texts)
        else:
            edits[path] = add_examples(text, name, capability, texts)
    return edits
