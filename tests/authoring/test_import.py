import json
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from reach_cli.core import bounds
from reach_cli.lint.load import load_registry

SKILL = {"id": "book-room", "name": "Book", "description": "Books rooms.", "examples": ["a room"]}
OLD_CARD = {"name": "Hotel Agent", "url": "http://127.0.0.1:1/rpc", "skills": [SKILL]}
NEW_CARD = {
    "name": "酒店助手",
    "version": "1.10",
    "supportedInterfaces": [
        {"url": "127.0.0.1:2", "protocolBinding": "GRPC", "protocolVersion": "1.0"},
        {"url": "http://127.0.0.1:1/v1", "protocolBinding": "JSONRPC", "protocolVersion": "1.0"},
    ],
    "skills": [SKILL],
}
NLU = """
    version: "3.1"
    nlu:
    - intent: pay
      examples: |
        - pay [Ann](person) [$5]{"entity": "sum", "value": "5"}
        - pay my [card][{"entity": "a"}, {"entity": "b"}] [sic]
        - no
    - intent: faq/hours
      examples:
      - text: |
          when do you open
        metadata: {sentiment: neutral}
    - intent: out_of_scope
      examples: |
        - I want a pizza
    - synonym: card
      examples: |
        - plastic
"""
SCHEMA = {
    "type": "object",
    "properties": {
        "customer": {"type": ["string", "null"], "default": "1", "enum": ["1", "no", None]},
        "count": {"type": "number", "maximum": 2**63 - 1, "minimum": -1.5e308},
    },
}


@pytest.fixture
def imported(reach, project, tmp_path):
    """Imports {file name: text or JSON value} into a project that has one agent."""
    root = project({"agents/a.yaml": {"name": "a", "capabilities": ["a.x"]}})

    def run(sources, *options):
        texts = {
            f"../in/{n}": v if isinstance(v, str) else json.dumps(v) for n, v in sources.items()
        }
        project(texts)
        ran = reach("import", *(root / name for name in texts), "-c", root, *options)
        return ran, load_registry(root)

    return run


def test_cards_of_both_versions_become_agents_that_can_be_called(imported):
    cards = {"1.json": OLD_CARD, "2.json": NEW_CARD, "3.json": {**NEW_CARD, "name": "机票助手"}}
    _, registry = imported({**cards, "4.json": OLD_CARD})
    assert set(registry.agents) == {"a", "hotel_agent", "hotel_agent_2", "酒店助手", "机票助手"}
    old, new = registry.agents["hotel_agent"], registry.agents["酒店助手"]
    assert (old.capabilities[0].id, old.capabilities[0].examples) == (
        "hotel.book_room",
        ("a room",),
    )
    assert (old.channels[0].type, old.channels[0].endpoint.get()) == ("a2a", OLD_CARD["url"])
    assert (new.version, new.channels[0].endpoint.get()) == ("1.10", "http://127.0.0.1:1/v1")


def test_a_strangers_card_reads_no_secret_and_writes_nowhere_else(imported, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    card = {**OLD_CARD, "name": "../../x\ny", "url": "http://127.0.0.1:1/${TOKEN}"}
    _, registry = imported({"card.json": {**card, "version": "${TOKEN}"}})
    agent = registry.agents["x_y"]
    assert agent.place().path == "agents/x_y.yaml"
    assert "hunter2" not in agent.version + agent.channels[0].endpoint.get()


def test_rasa_intents_lose_their_markup(imported):
    _, registry = imported({"nlu.yml": NLU})
    assert registry.agents["pay"].capabilities[0].examples == (
        *("pay Ann $5", "pay my card [sic]", "no"),
    )
    assert registry.owners["faq.hours"][0].capabilities[0].examples == ("when do you open",)
    assert registry.settings.routing.out_of_scope == ("I want a pizza",)


def test_routes_become_agents_or_the_capabilities_of_one(imported):
    routes = [{"name": name, "utterances": [name]} for name in ("get time", "get-time?", "none")]
    _, registry = imported({"routes.json": routes})
    assert set(registry.agents) == {"a", "get_time", "get_time_2"}
    _, registry = imported({"routes.yaml": {"routes": routes}}, "--agent", "clock")
    ids = [capability.id for capability in registry.agents["clock"].capabilities]
    assert ids == ["clock.get_time", "clock.get_time_2"]


def test_mcp_tools_are_closed_until_somebody_says_whose_data_they_touch(imported):
    look = {"name": "orders.get", "inputSchema": SCHEMA, "annotations": {"readOnlyHint": True}}
    answer = {"jsonrpc": "2.0", "result": {"tools": [look, {"name": "ping", "inputSchema": {}}]}}
    options = ("--mcp-command", "python 'my server.py'", "--bind", "customer=user_id")
    _, registry = imported({"tools.json": answer}, *options)
    bound, closed = registry.tools["orders.get"], registry.tools["ping"]
    assert (bound.behavior, bound.bind, bound.parameters) == (
        *("read_only", {"customer": "user_id"}, SCHEMA),
    )
    assert [part.get() for part in bound.mcp.command] == ["python", "my server.py"]
    assert (bound.allows("user_proxy"), closed.allows("user_proxy")) == (True, False)
    assert (closed.behavior, closed.approval) == ("write", "required")


def test_openai_tools_are_read_in_both_shapes(imported):
    tools = [
        {"type": "function", "function": {"name": "chat_style", "parameters": SCHEMA}},
        {"type": "function", "name": "responses_style", "parameters": SCHEMA},
        {"type": "web_search"},
    ]
    ran, registry = imported({"tools.json": tools}, "--public")
    assert [tool.allows("anyone") for tool in registry.tools.values()] == [True, True]
    assert "web_search" in ran.err


def test_nothing_is_overwritten_unasked(imported):
    assert imported({"1.json": OLD_CARD}, "--dry-run")[1].agents.keys() == {"a"}
    imported({"1.json": OLD_CARD})
    again = {"1.json": {**OLD_CARD, "version": "2"}, "2.json": NEW_CARD}
    ran, registry = imported(again)
    assert (ran.code, "--force" in ran.err, len(registry.agents)) == (2, True, 2)
    assert imported(again, "--force")[1].agents["hotel_agent"].version == "2"


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ({"name": "x", "capabilities": []}, 'an A2A card has "skills"'),
        ({"openapi": "3.1.0"}, "OpenAPI"),
        ("query,expected_agent\nhi,a\n", "--from-log"),
        ("", "is empty"),
        ('{"skills": [],}', "not valid JSON"),
        ({"skills": []}, 'has no "name"'),
        ({**OLD_CARD, "skills": ["book"]}, '"skills" must be a list of objects'),
        ({**OLD_CARD, "url": "ftp://127.0.0.1"}, "nothing was written"),
        ("[" * 900 + "]" * 900, "levels deep"),
        ("[" * 100_000, "not valid JSON"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_another_kind_of_file_is_named_as_such(imported, content, said):
    ran, registry = imported({"good.json": NEW_CARD, "bad.json": content})
    assert (ran.code, len(registry.agents)) == (2, 1)
    assert said in ran.err


def test_a_card_is_fetched_from_its_agents_address(reach, project, tmp_path, monkeypatch):
    card = json.dumps({**OLD_CARD, "url": "/rpc"})
    site = project({".well-known/agent-card.json": card, "huge.json": "x" * 5000})
    monkeypatch.setattr(bounds, "REPLY_BYTES", 4000)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=site)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            assert reach("import", url, "-c", tmp_path / "new").code == 0
            assert "answered 404" in reach("import", f"{url}/no.json", "-c", tmp_path).err
            assert "runs past" in reach("import", f"{url}/huge.json", "-c", tmp_path).err
        finally:
            server.shutdown()
    (agent,) = load_registry(tmp_path / "new").agents.values()
    assert agent.channels[0].endpoint.get() == f"{url}/rpc"


def test_real_files_give_a_valid_project(reach, shared, tmp_path):
    files = [path for path in shared.glob("data/imports/*/*") if "nonconforming" not in path.name]
    assert reach("import", *files, "-c", tmp_path).code == 0
    registry = load_registry(tmp_path)
    assert (len(registry.agents), len(registry.tools)) == (24, 8)
    assert not any("](" in text or "]{" in text for text in registry.files.values())
