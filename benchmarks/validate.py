"""How `reach validate` grows with the registry, and what its wording checks find in clean data."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from reach_cli.lint.load import load_registry
from reach_cli.lint.run import lint
from reach_cli.offline.authoring.drafts import AgentDraft, CapabilityDraft
from reach_cli.offline.authoring.from_log import drafts_from_log
from reach_cli.offline.authoring.new_files import write_files
from reach_cli.offline.authoring.starter import start_project
from reach_cli.offline.logs import Log
from reach_cli.routing.leave_one_out import misplaced

SIZES = ((30, 3, 10), (100, 10, 15), (1000, 10, 15))
LOGS = ("clinc150", "banking77", "massive_zh")
MOVED = 50


def write_registry(root, agents, capabilities, examples, sentences):
    """Real sentences, each with two made-up words of its capability, so that few are alike."""
    chance = random.Random(agents)
    files = {}
    for number in range(agents):
        transport = {"endpoint": f"http://127.0.0.1:9001/{number}"}
        agent = AgentDraft(f"agent_{number}", "", "Does this. Not that.", transport=transport)
        for action in range(capabilities):
            topic = ["".join(chance.choices("aeioubcdfghklmnprst", k=7)) for _ in range(4)]
            texts = [
                f"{chance.choice(sentences)} {' '.join(chance.sample(topic, 2))}"
                for _ in range(examples)
            ]
            agent.capabilities[f"d{number}.a{action}"] = CapabilityDraft("", texts)
        files[f"agents/{agent.name}.yaml"] = agent.to_yaml()
    write_files(root, files)


def seconds(root, runs):
    command = [sys.executable, "-m", "reach_cli", "validate", root]
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        times.append(time.perf_counter() - start)
    return min(times)


def speed(data, scratch):
    sentences = [row.query for row in Log([data / name / "train.jsonl" for name in LOGS])]
    print("| Agents | Examples | Seconds |\n|--:|--:|--:|")
    taken = {}
    for agents, capabilities, examples in SIZES:
        write_registry(root := scratch / str(agents), agents, capabilities, examples, sentences)
        taken[agents] = seconds(root, runs=5 if agents < 1000 else 2)
        print(f"| {agents:,} | {agents * capabilities * examples:,} | {taken[agents]:.2f} |")
    print(f"\n1,000 agents take {taken[1000] / taken[100]:.1f} times what 100 take.\n")


def findings(data, scratch):
    print("| Log | Examples | R303 | R304 | Moved examples found |\n|---|--:|--:|--:|--:|")
    for name in (f"{log}/{part}" for log in LOGS for part in ("train_10", "train")):
        drafts = drafts_from_log(Log([data / f"{name}.jsonl"]), most_examples=1000)
        registry = load_registry(start_project(scratch / name, drafts, force=False).root)
        codes = Counter(found.code for found in lint(registry))
        pairs = [
            (text, agent.name)
            for agent in registry.declared_agents
            for capability in agent.capabilities
            for text in capability.examples
        ]
        texts, labels = (list(column) for column in zip(*pairs, strict=True))
        chance = random.Random(0)
        moved = chance.sample(range(len(texts)), MOVED)
        for index in moved:
            labels[index] = chance.choice(sorted(set(registry.agents) - {labels[index]}))
        caught = {found.index for found in misplaced(texts, labels)}.intersection(moved)
        share = f"{len(caught) / MOVED:.0%}"
        print(f"| {name} | {len(texts):,} | {codes['R303']} | {codes['R304']} | {share} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["speed", "findings"])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for part in (speed, findings):
            if options.part in (None, part.__name__):
                part(options.data, Path(scratch))


if __name__ == "__main__":
    main()
