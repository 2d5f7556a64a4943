"""The public query logs, and registries made from their labelled rows."""

import json
from pathlib import Path

from reach_cli.config.agent import Agent, Capability
from reach_cli.config.registry import Registry
from reach_cli.config.routing import Routing, Semantic
from reach_cli.config.settings import Settings

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
ENGLISH = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

Row = dict[str, str]


def rows(name: str, split: str, data: Path = DATA) -> list[Row]:
    with (data / name / f"{split}.jsonl").open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def model_for(name: str) -> str:
    return MULTILINGUAL if name.endswith("_zh") else ENGLISH


def registry_from(labelled: list[Row], model: str = MULTILINGUAL) -> Registry:
    """An agent for each label with its rows as examples; rows for no agent are out of scope."""
    examples: dict[str, dict[str, list[str]]] = {}
    for row in labelled:
        capabilities = examples.setdefault(row["expected_agent"], {})
        capabilities.setdefault(row.get("expected_capability") or "", []).append(row["query"])
    out_of_scope = [text for texts in examples.pop("none", {}).values() for text in texts]
    agents = [
        Agent(
            name=name,
            capabilities=[Capability(id=id, examples=texts) for id, texts in capabilities.items()],
        )
        for name, capabilities in examples.items()
    ]
    return registry_of(agents, model, out_of_scope=out_of_scope)


def registry_of(agents: list[Agent], model: str = MULTILINGUAL, **routing: object) -> Registry:
    settings = Settings(routing=Routing(semantic=Semantic(embedding_model=model), **routing))
    return Registry(Path(), {}, settings, tuple(agents))
