"""Registries of the size that people write by hand, each with queries that it has not seen."""

import random
from collections.abc import Iterator
from pathlib import Path

import yaml

from benchmarks.datasets import Row
from reach_cli.config.agent import Agent, Capability
from reach_cli.core.text import is_chinese
from reach_cli.routing.semantic import background

WRITTEN = yaml.safe_load(Path(__file__).with_name("small_companies.yaml").read_text("utf-8"))
COMPANIES = tuple(WRITTEN["companies"])


def small_registries(company: str, count: int) -> Iterator[tuple[list[Agent], list[Row]]]:
    """One to five agents with none to ten examples each, in either language or both."""
    chance = random.Random(company)
    staff = WRITTEN["companies"][company]
    for _ in range(count):
        names = chance.sample(list(staff), min(chance.choice([1, 2, 2, 3, 4, 5, 5]), len(staff)))
        language = chance.choice(["en", "zh"])
        bilingual = chance.random() < 0.5
        size = chance.choice([0, 0, 1, 2, 3, 5, 10])
        agents, queries = [], []
        for name in names:
            written = staff[name]
            messages = written["messages"].split("|")
            usable = [
                text for text in messages if bilingual or is_chinese(text) == (language == "zh")
            ]
            examples = chance.sample(usable, min(size, len(usable) - 2))
            capabilities = [Capability(id=id) for id in written["capabilities"]]
            description = written[language] if size < 3 or chance.random() < 0.7 else ""
            agents.append(
                Agent(
                    name=name, description=description, capabilities=capabilities, examples=examples
                )
            )
            unseen = [text for text in messages if text not in examples]
            asked = [text for text in unseen if text in usable or chance.random() < 0.4]
            queries += [{"query": text, "expected_agent": name} for text in asked]
        strays = chance.sample(WRITTEN["nobody"].split("|"), 30)
        theme = chance.choice([*background.CHATTER, background.NOISE])
        strays += chance.sample(WRITTEN["follow_ups"].split("|"), 5)
        strays += chance.sample(f"{theme.english}|{theme.chinese}".split("|"), 5)
        others = [staff[name]["messages"] for name in staff if name not in names]
        strays += [text for messages in others for text in chance.sample(messages.split("|"), 3)]
        yield agents, queries + [{"query": text, "expected_agent": "none"} for text in strays]
