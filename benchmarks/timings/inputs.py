"""Generated projects and logs: public sentences, each with two made-up words of its topic."""

import json
import random
from dataclasses import astuple, dataclass
from functools import cache
from pathlib import Path

import yaml

from benchmarks.datasets import rows
from reach_cli.offline.authoring.drafts import AgentDraft, CapabilityDraft
from tests.support.support_desk import WEBHOOK_SECRET, shop_files

CAPABILITIES, EXAMPLES = 3, 10


@dataclass(frozen=True)
class Sizes:
    agents: int = 30
    log_rows: int = 1000
    conversations: int = 20
    stored_turns: int = 50_000
    session_turns: int = 20
    reply_characters: int = 20_000

    def times(self, factor: int) -> "Sizes":
        return Sizes(*(size * factor for size in astuple(self)))


@cache
def _sentences(data: Path) -> list[str]:
    names = ("clinc150", "banking77", "massive_zh")
    return [row["query"] for name in names for row in rows(name, "train", data)]


class Company:
    """The same sizes always give the same texts."""

    def __init__(self, agents: int, data: Path) -> None:
        self._sentences, chance = _sentences(data), random.Random(agents)
        self._topics = {
            (f"agent_{agent}", f"d{agent}.a{action}"): [
                "".join(chance.choices("aeioubcdfghklmnprst", k=7)) for _ in range(4)
            ]
            for agent in range(agents)
            for action in range(CAPABILITIES)
        }

    def _text(self, label: tuple[str, str], chance: random.Random) -> str:
        return " ".join([chance.choice(self._sentences), *chance.sample(self._topics[label], 2)])

    def examples(self) -> dict[tuple[str, str], list[str]]:
        chance = random.Random("examples")
        return {
            label: [self._text(label, chance) for _ in range(EXAMPLES)] for label in self._topics
        }

    def log(self, count: int, name: str) -> list[dict[str, str]]:
        """One row in ten is for no agent."""
        chance = random.Random(name)
        return [
            {"query": self._text(label, chance), "expected_agent": label[0]}
            if number % 10
            else {"query": chance.choice(self._sentences), "expected_agent": "none"}
            for number, label in enumerate(chance.choices(list(self._topics), k=count))
        ]

    def files(self, url: str) -> dict[str, object]:
        """Its agents, beside a shop that has tools, a channel, an inbox and workflows."""
        agents: dict[str, AgentDraft] = {}
        for (name, capability), texts in self.examples().items():
            draft = AgentDraft(
                name, "", "Does this. Not that.", transport={"endpoint": "/agent", "streams": True}
            )
            agents.setdefault(name, draft).capabilities[capability] = CapabilityDraft("", texts)
        files = shop_files(url)
        settings = yaml.safe_load(files["reach.yaml"])
        del settings["routing"]["semantic"], settings["human"]["review_patterns"]
        settings["server"]["api_keys"][0]["may_register"] = ["*"]
        settings["events"] = {"shipping": {"secret": WEBHOOK_SECRET}}
        settings["actions"]["approval_webhook"] = {"url": f"{url}/ask", "secret": WEBHOOK_SECRET}
        orders = yaml.safe_load(files["agents/orders.yaml"])
        orders |= {"tools": ["refund", "find"], "access_policy": {"may_notify": ["chat"]}}
        return {
            **files,
            **{f"agents/{name}.yaml": draft.to_yaml() for name, draft in agents.items()},
            "reach.yaml": settings,
            "agents/orders.yaml": orders,
            "tools/find.yaml": {
                "name": "find",
                "description": "Look an order up.",
                "behavior": "read_only",
                "public": True,
                "http": {"method": "POST", "url": f"{url}/find"},
            },
            "workflows/lookup.yaml": {"name": "lookup", "steps": [{"id": "a", "tool": "find"}]},
        }


def write_log(path: Path, log: list[dict[str, str]]) -> Path:
    path.write_text("".join(f"{json.dumps(row)}\n" for row in log))
    return path
