import asyncio
import json
import random

from reach_cli import AsyncClient
from reach_cli.lint.load import load_registry
from reach_cli.routing.build import build_router
from reach_cli.server.serving import ServeOptions, listen, serving, url_of
from reach_cli.transports.stand_in import stand_in
from tests.support.projects import REPO
from tests.support.ruled_shop import shop_files


def write_log(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def test_a_logs_labels_are_its_expectations_and_its_order_is_kept(reach, project, tmp_path):
    rows = [
        {"query": "parcel", "expected_agent": "orders", "session_id": "a"},
        {"query": "invoice", "expected_agent": "orders"},
        {"query": "hello", "expected_agent": "none", "session_id": "a"},
        *[{"query": "parcel"}] * 5,
    ]
    root = project(shop_files(orders={"access_policy": {"rate_limit": "1/hour"}}))
    ran = reach("simulate", write_log(tmp_path / "log.jsonl", rows), "-c", root, "--format=json")
    assert (ran.code, ran.json["passed"], ran.json["failed"]) == (1, 1, 1)
    turns = ran.json["turns"]
    assert [turn["agent"] for turn in turns] == ["orders", "billing", None, *["orders"] * 5]
    assert turns[1]["mismatches"][0]["place"].endswith("log.jsonl:2")
    assert turns[0]["session_id"] == "a" and len({turn["session_id"] for turn in turns}) == 7


def test_time_in_a_log_passes_for_that_conversation_alone(reach, project, tmp_path):
    rows = [
        {"query": "parcel", "session_id": session, "timestamp": f"2026-03-01 {time}"}
        for session, time in [
            ("slow", "09:00"),
            ("quick", "09:00"),
            ("slow", "11:00"),
            ("quick", "09:01"),
        ]
    ]
    root = project(shop_files())
    turns = reach(
        "simulate", write_log(tmp_path / "l.jsonl", rows), "-c", root, "--format=json"
    ).json["turns"]
    traces = [
        reach("trace", turn["trace_id"], "-c", root, "--format=json").json for turn in turns[2:]
    ]
    assert [trace["events"][1]["recent_turns"] for trace in traces] == [0, 1]


def test_many_users_wait_side_by_side_and_cost_is_split_by_rank(reach, project, tmp_path):
    pool = {"capabilities": ["order.track"]}
    root = project(shop_files(orders=pool | {"cost_rank": 1}, finance=pool | {"cost_rank": 3}))
    rows = [{"query": "parcel"}] * 3 + [{"query": "why is my parcel late, and so on " * 20}]
    log = write_log(tmp_path / "log.jsonl", rows)
    ran = reach("simulate", log, "-c", root, "--users=200", "--delay=300ms", "--format=json")
    load = ran.json["load"]
    assert (ran.code, load["turns"], load["lost"]) == (0, 200, 0)
    assert load["p50_ms"] >= 299 and load["seconds"] < 200 * 0.3 / 2
    assert [(rank["cost_rank"], rank["calls"]) for rank in load["cost_by_rank"]] == [
        (1, 150),
        (3, 50),
    ]
    assert reach("stats", "-c", root, "--format=json").json["turns"] == 200


def test_users_who_find_an_agent_full_are_reported(reach, project):
    root = project(
        shop_files(orders={"max_concurrency": 2, "queue_timeout": 0, "aliases": ["parcel"]})
    )
    ran = reach("simulate", "-c", root, "--users=5", "--delay=300ms")
    assert ran.code == 1
    assert "2 completed" in ran.out and "0 lost" in ran.out and "3 x all 2 slots" in ran.out


async def test_replay_simulate_and_serve_decide_one_log_alike(reach, tmp_path):
    sample, chance = REPO / "sample_registry", random.Random(3)
    agents = load_registry(sample).agents.values()
    examples = [text for agent in agents for each in agent.capabilities for text in each.examples]
    aside = ["好的", "the second one", "2", "1", "thanks", "asdf", "讲个故事", "查单", "an invoice"]
    rows = [
        {
            # Cut short, so that many are near the threshold.
            "query": chance.choice(aside) if chance.random() < 0.4 else text[len(text) // 3 :],
            "session_id": f"s{chance.randrange(25)}",
        }
        for text in chance.sample(examples, 150)
    ]
    log, common = write_log(tmp_path / "log.jsonl", rows), ("-c", sample, "--model=none")

    await asyncio.to_thread(reach, "replay", log, *common, "--decisions", tmp_path / "out.jsonl")
    replayed = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    options = ("--db", tmp_path / "simulate.db", "--format=json")
    simulated = (await asyncio.to_thread(reach, "simulate", log, *common, *options)).json["turns"]
    router = build_router(load_registry(sample), model="none")
    with listen("127.0.0.1", 0) as listener:
        options = ServeOptions(
            sample, tmp_path / "state.db", "none", call_agent=stand_in, durable=False
        )
        async with serving(router, listener, options), AsyncClient(url_of(listener)) as client:
            for row in rows:
                await client.chat(row["query"], session_id=row["session_id"])
            live = reversed((await client.traces(limit=len(rows))).turns)

    decided = [(each["matched_agent"], each["via"], each["confidence"]) for each in replayed]
    assert [(each["agent"], each["via"], each["confidence"]) for each in simulated] == decided
    assert [(each.agent, each.via, each.confidence) for each in live] == decided
    assert {via for _, via, _ in decided} >= {"rule", "semantic", "session", "fallback"}


def test_each_of_many_users_follows_the_script_of_their_own_scenario(reach, project):
    passing_on = [{"error": "down"}, {"handoff": {"capability": "finance.refund"}, "delay": "1h"}]
    root = project(
        shop_files()
        | {
            "a.yaml": {"turns": [{"say": "parcel", "agents": {"orders": passing_on}}]},
            "b.yaml": {"turns": [{"say": "parcel"}]},
        }
    )
    files = (root / "a.yaml", root / "b.yaml")
    ran = reach("simulate", *files, "-c", root, "--users=10", "--delay=20ms", "--format=json")
    assert ran.code == 0
    assert [turn["agent"] for turn in ran.json["turns"]] == ["finance", "orders"] * 5


def test_the_samples_scenarios_pass_with_many_users(reach, tmp_path):
    sample, options = REPO / "sample_registry", ("--users=20", "--format=json")
    ran = reach("simulate", sample / "scenarios", "-c", sample, "--db", tmp_path / "s.db", *options)
    assert (ran.code, ran.json["load"]["lost"]) == (0, 0)
    assert ran.json["load"]["statuses"]["pending"]
