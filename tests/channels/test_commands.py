import asyncio
import re
from functools import partial
from importlib.metadata import EntryPoint

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from reach_cli.channels.channel import Request
from reach_cli.config.channel import installed_channels
from reach_cli.offline.platforms.rehearsal import PLAYERS
from tests.support.platforms import KEY
from tests.support.projects import REPO
from tests.support.servers import eventually, served

AGENT = {"agents/a.yaml": {"name": "a", "capabilities": ["a.b"], "aliases": ["hello"]}}
RULES_ONLY = {"routing": {"strategy": "rules_only"}}
CLOSED = "http://127.0.0.1:9"


def beside(w, reach):
    """Runs commands on the world's project while its server goes on."""
    return lambda *words: asyncio.to_thread(partial(reach, *words, "-c", w.root))


async def test_deliveries_are_listed_and_resent(world, reach):
    w = await world({"chat": "slack"})
    run, chat = beside(w, reach), w["chat"]
    assert "Nothing is undelivered" in (await run("deliveries", "list")).err
    chat.player.fail("refused", "refused", "cut")
    for text in ("one \x1b[2J", "two", "three"):
        await chat.say(text)
    listed = await run("deliveries", "list")
    assert (listed.out.count("not_in_channel"), "\x1b" in listed.out) == (2, False)
    doubt = (await run("deliveries", "list", "--format", "json")).json["deliveries"][0]["id"]
    assert "--arrived" in (await run("deliveries", "show", doubt[:-4])).out

    assert (await run("deliveries", "resend", "--all")).out == "Queued 2 messages.\n"
    await w.settle()
    assert chat.texts == ["helper: three", "helper: one [2J", "helper: two"]
    assert (await run("deliveries", "discard", doubt)).code == 0
    for wrong in (["resend", doubt], ["resend"], ["show", "d_"], ["list", "--status", "lost"]):
        assert (await run("deliveries", *wrong)).code == 2


async def test_the_inbox_is_worked_from_the_command_line(world, reach):
    w = await world({"chat": "wecom"}, human={"review_patterns": ["refund"]})
    run, chat = beside(w, reach), w["chat"]
    await chat.say("a refund", "bob")
    await chat.say("转人工")
    review, handover = (await run("inbox", "list", "--format", "json")).json["cases"]
    assert "draft: helper: a refund" in (await run("inbox")).out
    assert "│ 转人工" in (await run("inbox", "show", handover["id"])).out
    assert (await run("inbox", "reply", handover["id"], " ")).code == 2
    assert (await run("inbox", "reply", handover["id"], "您好", "--by", "li")).code == 0
    assert (await run("inbox", "hand-back", handover["id"], "--by", "li")).code == 0
    await w.settle()
    assert (await run("inbox", "approve", review["id"], "--text", "No.")).code == 0
    await w.settle()
    assert chat.texts[2:] == ["您好", "No."]
    closed = (await run("inbox", "list", "--closed", "--format", "json")).json["cases"]
    assert (closed[0]["status"], closed[0]["closed_by"]) == ("handed_back", "cli:li")


async def test_register_and_doctor_on_every_channel(world, reach):
    w = await world({kind: kind for kind in PLAYERS})
    run = beside(w, reach)
    before = await run("doctor")
    assert (before.code, before.out.count("failed  ")) == (1, 1)
    assert "help: reach channels register telegram" in before.out
    assert "--url" in (await run("channels", "register")).err
    assert 'did you mean "slack"' in (await run("channels", "register", "slak")).err

    done = await run("channels", "register", "--url", "https://example.com/")
    assert done.code == 0
    assert all(f"https://example.com/webhook/{k}" in done.out for k in PLAYERS if k != "email")
    assert "played" not in done.out
    assert w["telegram"].player.webhook["secret_token"] == "played-secret-token"
    assert (await run("doctor")).out.endswith("Ready to serve.\n")
    assert not w.agents.calls
    assert not any(platform.texts for platform in w.platforms.values())


async def test_doctor_names_each_fault_and_its_cure(world, reach, monkeypatch):
    monkeypatch.setenv("PASTED", "'xoxb-played'")
    channels = {
        "wecom": {"type": "wecom", "corp_secret": "not-the-secret"},
        "slack": {"type": "slack", "bot_token": "${PASTED}"},
        "feishu": {"type": "feishu", "encrypt_key": "${NOT_SET}"},
        "mail": {"type": "email", "folder": "Nowhere"},
    }
    w = await world(channels, agent={"transport": {"endpoint": CLOSED}})
    result = await beside(w, reach)("doctor", "--format", "json")
    failed = [check for check in result.json["checks"] if check["status"] == "failed"]
    assert [(check["name"], check["help"].split(";")[0]) for check in failed] == [
        ("secrets", "take them off"),
        ("secrets", "export NOT_SET=..."),
        ("agent helper", "start the agent, or correct its `endpoint`"),
        ("channel wecom", "check corp_secret"),
        ("channel slack", "check bot_token"),
        ("channel feishu", "set it first: export NOT_SET=..."),
        ("channel mail", "check imap_host, imap_port, security and folder"),
    ]
    assert all(check["place"] for check in failed)
    assert "not-the-secret" not in result.out
    unusable = await w["feishu"].post(Request("POST", {}, {}, b"{}"))
    assert (unusable.status_code, "NOT_SET" in unusable.text) == (500, False)


SLACK = {"type": "slack", "signing_secret": "${A}", "bot_token": "${B}", "api_base": CLOSED}
WECHAT = {"type": "wechat", "app_id": "wx1", "token": "${A}", "api_base": CLOSED}


@pytest.mark.parametrize(
    ("settings", "code", "words"),
    [
        ({"channels": {"c": SLACK | {"type": "slak"}}}, "R104", 'did you mean "slack"'),
        ({"channels": {"c": {"bot_token": "${B}"}}}, "R105", '"type"'),
        ({"channels": {"c": {"type": "slack", "bot_token": "${B}"}}}, "R105", "signing_secret"),
        ({"channels": {"c": SLACK | {"bot_tokn": "x"}}}, "R103", "bot_token"),
        ({"channels": {"c": WECHAT}}, "R104", "encoding_aes_key"),
        ({"channels": {"c": WECHAT | {"encoding_aes_key": "short"}}}, "R104", "43"),
        ({"channels": {"c": SLACK}, "human": {"notify": {"channel": "d", "to": 1}}}, "R701", '"d"'),
        ({"channels": {"a/b": SLACK}}, "R702", "letters"),
        ({"channels": {"c": SLACK}, "observability": {"alerts": "c"}}, "R703", '"to"'),
        ({"human": {"review_patterns": ["(refund"]}}, "R704", "missing )"),
        ({"channels": {"c": WECHAT | {"mode": "plain"}}}, "R705", "not signed"),
    ],
)
def test_validate_checks_the_channels(project, reach, settings, code, words):
    root = project(AGENT | {"reach.yaml": RULES_ONLY | settings})
    found = reach("validate", root, "--format", "json").json["diagnostics"]
    [fault] = [each for each in found if each["path"].endswith("reach.yaml")]
    assert fault["code"] == code
    assert words in f"{fault['message']} {fault['help']}"


@pytest.mark.parametrize("kind", PLAYERS)
def test_simulate_plays_each_platform(project, reach, kind):
    turns = [
        {
            "say": "hello",
            "platform": ["busy"],
            "agents": {"a": {"reply_text": "**Hi**", "delay": 4.5}},
        },
        {
            "say": "hello",
            "platform": ["refused"],
            "agents": {"a": {"reply_text": "No", "delay": 4.5}},
        },
    ]
    root = project(AGENT | {"reach.yaml": RULES_ONLY, "scenarios/s.yaml": {"turns": turns}})
    result = reach("simulate", "-c", root, "--channel", kind, "--format", "json")
    first, second = (turn["seen"] for turn in result.json["turns"])
    assert [text.strip("*") for text in first["messages"]] == ["Hi"]
    assert "which made 1 turn" in first["notes"][0]
    assert (second["messages"], second["notes"][-1].split(":")[0]) == ([], "undelivered")


async def test_a_simulation_sends_nothing_to_a_real_channel(world, reach):
    notify = {"channel": "mail", "to": "ops@example.com"}
    w = await world({"mail": "email"}, human={"notify": notify})
    (w.root / "s.yaml").write_text(
        "turns: [{say: human, expect: {status: human}}, {say: hi, wait: 5s}]"
    )
    assert (await beside(w, reach)("simulate", w.root / "s.yaml", "--live")).code == 0
    assert w["mail"].texts == []


async def test_the_channel_in_the_docs_works_from_another_package(
    project, reach, monkeypatch, tmp_path
):
    manual = (REPO / "docs/channels.md").read_text()
    (tmp_path / "reach_pager.py").write_text(re.search(r"```python\n(.*?)```", manual, re.S)[1])
    monkeypatch.syspath_prepend(tmp_path)
    door = EntryPoint("pager", "reach_pager:Pager", "reach.channels")
    monkeypatch.setitem(installed_channels(), "pager", door)
    settings = RULES_ONLY | {"server": {"api_keys": [{"key": KEY}]}}
    account = {"type": "pager", "api_base": CLOSED}
    root = project(AGENT | {"reach.yaml": settings | {"channels": {"p": account}}})
    assert 'needs the key "pin"' in reach("validate", root).out

    sent = []

    async def take(request):
        sent.append(await request.json())
        return web.json_response({})

    async with RawTestServer(take) as pager:
        account |= {"pin": "1234", "api_base": str(pager.make_url(""))}
        project({"reach.yaml": settings | {"channels": {"p": account}}})
        async with served(root) as server:
            body = {"id": "1", "from": "ann", "text": "what?"}
            assert (await server.post("/webhook/p", json=body)).status_code == 401
            assert (await server.post("/webhook/q", json=body)).status_code == 404
            await server.post("/webhook/p", json=body, headers={"x-pin": "1234"})
            await eventually(lambda: sent)
    assert sent == [{"to": "ann", "text": "Sorry, I am not sure who can help with that."}]
