"""Fits the weights that turn the router's evidence into confidence, and writes them in place.

Run it after any change to the features, the kernel or the built-in texts. It reads no test rows.
"""

import argparse
import json
import random
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.datasets import DATA, ENGLISH, MULTILINGUAL, Row, registry_from, registry_of, rows
from benchmarks.routing.small_registries import COMPANIES, small_registries
from reach_cli.config.registry import Registry
from reach_cli.core.encoder import Encoder
from reach_cli.routing.build import build_router, open_encoder
from reach_cli.routing.encoders.memo import MemoEncoder
from reach_cli.routing.semantic.confidence import WEIGHTS, Network
from reach_cli.routing.semantic.evidence import LEADERS, OPPOSING, SUPPORTING
from reach_cli.routing.texts import for_model

# The share of traffic that is taken to belong to no agent; a few agents cover less of it.
STRAY_SHARE, SMALL_STRAY_SHARE = 0.17, 0.22
SETS = ("clinc150", "banking77", "massive_zh", "hint3_sofmattress")
EXAMPLES = (0, 1, 2, 3, 5, 10, 10, 20, 40, 100)
MOST_EXAMPLES = 2500
QUERIES, STRAYS = 300, 120
HIDDEN, DECAY = 10, 2e-4

Case = tuple[str, Registry, list[Row]]


@dataclass
class Sample:
    """A row for each query. `right` is the index of the right leader, or LEADERS for none."""

    source: str
    features: np.ndarray
    present: np.ndarray
    right: np.ndarray
    weights: np.ndarray


def public_cases(name: str, data: Path) -> Iterator[Case]:
    """Some of a set's agents with some of their examples. The others' rows belong to nobody."""
    chance = random.Random(name)
    train = [row for row in rows(name, "train", data) if row["expected_agent"] != "none"]
    chance.shuffle(train)
    if (data / name / "val.jsonl").exists():
        asked = rows(name, "val", data)
    else:
        train, asked = train[len(train) // 3 :], train[: len(train) // 3]
    agents = sorted({row["expected_agent"] for row in train})
    strays = [
        row
        for split in ("train", "val")
        for row in rows("clinc150", split, data)
        if row["expected_agent"] == "none" and not name.endswith("_zh")
    ]
    all_but_one = len(agents) - 1
    shapes = [
        (size, count or chance.choice([1, 2, 3]), MOST_EXAMPLES)
        for count in (0, 6, len(agents) // 2, all_but_one)
        for size in EXAMPLES
    ]
    for size, count, most in [*shapes, (150, all_but_one, 15_000), (60, all_but_one, 15_000)]:
        chosen = set(chance.sample(agents, count))
        by_capability: dict[str, list[Row]] = {}
        for row in train:
            if row["expected_agent"] in chosen:
                by_capability.setdefault(row["expected_capability"], []).append(row)
        each = min(size, most // len(by_capability))
        taught = [row for own in by_capability.values() for row in own[: max(each, 1)]]
        model = MULTILINGUAL if name.endswith("_zh") or chance.random() < 0.5 else ENGLISH
        registry = registry_from(taught, model)
        if not size:
            registry = registry_of([_without_examples(a) for a in registry.agents.values()], model)
        inside = [row for row in asked if row["expected_agent"] in chosen]
        near = [row for row in asked if row["expected_agent"] not in {*chosen, "none"}]
        outside = _some(chance, strays, STRAYS) + _some(chance, near, STRAYS // 3)
        outside = [{**row, "expected_agent": "none"} for row in outside]
        queries = QUERIES if most == MOST_EXAMPLES else len(inside)
        yield name, registry, _some(chance, inside, queries) + outside


def _without_examples(agent):
    bare = [capability.model_copy(update={"examples": ()}) for capability in agent.capabilities]
    return agent.model_copy(update={"capabilities": tuple(bare)})


def _some(chance: random.Random, population: list[Row], count: int) -> list[Row]:
    return chance.sample(population, min(count, len(population)))


def cases(data: Path) -> Iterator[Case]:
    for name in SETS:
        yield from public_cases(name, data)
    for company in COMPANIES:
        for agents, queries in small_registries(company, 30):
            yield company, registry_of(agents), queries


def sample(case: Case, encoder: Encoder | None) -> Sample:
    source, registry, queries = case
    model = build_router(registry, model="none", encoder=encoder, cache=False).semantic
    evidence = model.evidence([for_model(row["query"]) for row in queries])
    count = evidence.columns.shape[1]
    names = np.array([owner[0].name for owner in model.corpus.owners])
    expected = np.array([row["expected_agent"] for row in queries])
    is_right = names[model.corpus.column_owners[evidence.columns]] == expected[:, None]
    stray = expected == "none"
    share = SMALL_STRAY_SHARE if source in COMPANIES else STRAY_SHARE
    return Sample(
        source,
        np.pad(evidence.features, [(0, 0), (0, LEADERS - count), (0, 0)]),
        np.tile(np.arange(LEADERS) < count, (len(queries), 1)),
        np.where(is_right.any(axis=1), is_right.argmax(axis=1), LEADERS),
        np.where(stray, share / stray.sum(), (1 - share) / (~stray).sum())
        * max(len(queries) / (QUERIES + 2 * STRAYS), 1),
    )


def fit(samples: list[Sample]) -> Network:
    """Least cross-entropy, with every registry counting alike but the few largest."""
    features, present, right, weights = (
        np.concatenate([getattr(each, field) for each in samples])
        for field in ("features", "present", "right", "weights")
    )
    weights = weights / weights.sum()
    queries, leaders = present.nonzero()
    inputs, is_right = features[queries, leaders].astype(np.float32), right[queries] == leaders
    width = inputs.shape[1]
    ends = np.cumsum([width, width * HIDDEN, HIDDEN, HIDDEN])

    def network(flat: np.ndarray) -> Network:
        direct, inner, inner_bias, outer, bias = np.split(flat, ends)
        return Network(direct, inner.reshape(width, HIDDEN), inner_bias, outer, bias)

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        net = network(flat.astype(np.float32))
        log_odds = net.log_odds(inputs).astype(float)
        odds = np.exp(log_odds)
        totals = 1 + np.bincount(queries, odds)
        value = weights @ np.log(totals) - (weights[queries] * log_odds)[is_right].sum()
        slope = (weights[queries] * (odds / totals[queries] - is_right)).astype(np.float32)
        hidden = net.hidden(inputs)
        inner = slope[:, None] * net.outer * (1 - hidden**2)
        parts = [slope @ inputs, inputs.T @ inner, inner.sum(axis=0), slope @ hidden, slope.sum()]
        gradient = np.concatenate([np.ravel(part) for part in parts])
        decay = np.full(len(flat), DECAY)
        decay[:width] = decay[-1] = DECAY / 30
        return value + decay @ flat**2 / 2, gradient + decay * flat

    # Signs are fixed, so that evidence unlike any seen here still moves confidence the right way.
    signs = np.zeros(width)
    signs[list(SUPPORTING)], signs[list(OPPOSING)] = 1, -1
    signs = np.concatenate([signs, signs.repeat(HIDDEN), np.zeros(HIDDEN), np.ones(HIDDEN), [0]])
    bounds = [(0 if sign > 0 else None, 0 if sign < 0 else None) for sign in signs]
    start = np.random.default_rng(0).normal(0, 0.5, len(signs))
    start = np.where(signs, signs * np.abs(start), start)
    options = {"maxiter": 500}
    return network(minimize(loss, start, jac=True, bounds=bounds, options=options).x)


def write(networks: dict[str, Network]) -> None:
    def rounded(net: Network) -> dict[str, list]:
        return {name: values.round(3).tolist() for name, values in asdict(net).items()}

    lines = (f'"{name}": {json.dumps(rounded(net))}' for name, net in networks.items())
    WEIGHTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def samples(data: Path, encoder_for: Callable[[str], Encoder | None]) -> list[Sample]:
    return [
        sample(case, encoder_for(case[1].settings.routing.semantic.embedding_model))
        for case in cases(data)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=DATA)
    data = parser.parse_args().data
    encoders = {
        name: MemoEncoder(open_encoder(registry_of([], name))) for name in (ENGLISH, MULTILINGUAL)
    }
    write(
        {"encoder": fit(samples(data, encoders.get)), "words": fit(samples(data, lambda _: None))}
    )
    print(f"wrote {WEIGHTS}")


if __name__ == "__main__":
    main()
