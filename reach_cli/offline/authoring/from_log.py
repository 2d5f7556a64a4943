"""Agents from a labelled query log."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from reach_cli.config.names import agent_name, capability_id, is_capability_id, means_no_agent
from reach_cli.core.decision import NO_AGENT
from reach_cli.core.errors import Invalid
from reach_cli.core.text import bare
from reach_cli.offline.authoring.drafts import AgentDraft, Drafts, unused
from reach_cli.offline.depersonalising import depersonalised
from reach_cli.offline.logs import LogRow
from reach_cli.routing.texts import MODEL_CHARACTERS

Label = tuple[str, str | None]
"""An agent's name, and a capability's id if the row has one."""

_COMMENT = "From a query log. Add a description: what it handles, and what it does not."


def drafts_from_log(rows: Iterable[LogRow], most_examples: int) -> Drafts:
    left_out: Counter[str] = Counter()
    votes: dict[str, Counter[Label]] = defaultdict(Counter)
    wording: dict[str, str] = {}
    for query, label in _labelled(rows, left_out):
        wording.setdefault(key := bare(query), query)
        votes[key][label] += 1
    examples: dict[Label, list[str]] = defaultdict(list)
    for key, labels in sorted(votes.items(), key=lambda entry: -entry[1].total()):
        label, backers = labels.most_common(1)[0]
        left_out["labelled otherwise than most rows with the same text"] += labels.total() - backers
        examples[label].append(wording[key])
        for outvoted in labels:
            examples.setdefault(outvoted, [])
    for texts in examples.values():
        left_out[f"past the {most_examples:,} commonest of a label"] += len(texts[most_examples:])
        del texts[most_examples:]
    out_of_scope = examples.pop((NO_AGENT, None), [])
    if not examples:
        raise Invalid(
            "no row of the log is labelled with an agent",
            help="add an expected_agent column, or start without a log: reach init",
        )
    notes = [f"rows left out, {why}: {rows:,}" for why, rows in left_out.items() if rows]
    return Drafts(_agents(examples), out_of_scope=out_of_scope, notes=notes)


def _labelled(rows: Iterable[LogRow], left_out: Counter[str]) -> Iterator[tuple[str, Label]]:
    spellings: dict[str, str] = {}
    last_in_session: dict[tuple[str, ...], Label] = {}

    def as_first_spelt(name: str) -> str:
        return spellings.setdefault(bare(name) + "." * name.count("."), name)

    for row in rows:
        agent, capability = row.expected_agent, row.expected_capability
        if agent and not capability and is_capability_id(agent):
            agent, capability = None, agent
        if not (agent := agent or (capability or "").partition(".")[0]):
            left_out["with no label"] += 1
            continue
        label: Label = (NO_AGENT, None)
        if not means_no_agent(agent):
            name = as_first_spelt(agent_name(agent))
            has_one = capability and not means_no_agent(capability)
            label = name, as_first_spelt(capability_id(capability or "", name)) if has_one else None
        # "Yes please" belongs to an agent only because of what came before it.
        if row.session_id and last_in_session.get(row.session) == label:
            left_out["that only continue a conversation"] += 1
        elif not row.query.strip() or len(row.query) > MODEL_CHARACTERS:
            left_out[f"empty or longer than {MODEL_CHARACTERS} characters"] += 1
        else:
            yield depersonalised(row.query), label
        if row.session_id:
            last_in_session[row.session] = label


def _agents(examples: dict[Label, list[str]]) -> list[AgentDraft]:
    agents: dict[str, AgentDraft] = {}
    owned: set[str] = set()
    # A capability has one owner: the agent that has the most examples of it.
    for (name, id), texts in sorted(examples.items(), key=lambda entry: -len(entry[1])):
        transport = {"type": "http", "endpoint": f"/{name}"}
        agent = agents.setdefault(name, AgentDraft(name, _COMMENT, transport=transport))
        if id is None or id in owned:
            agent.examples += texts
        else:
            owned.add(id)
            agent.capability(id).examples += texts
    for agent in agents.values():
        agent.capabilities = dict(sorted(agent.capabilities.items()))
        if not agent.capabilities:
            owned.add(id := unused(capability_id("", agent.name), owned))
            agent.capability(id).examples, agent.examples = agent.examples, []
    return [agents[name] for name in sorted(agents)]
