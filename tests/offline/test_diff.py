import asyncio
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest
from aiohttp import web
from markdown_it import MarkdownIt

from tests.support.shop import UNLABELLED, edit, write_log


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


@pytest.fixture(autouse=True)
def committed(shop):
    """The shop, in a folder of a repository."""
    git("init", "-q", "..")
    git("add", "..")
    git("commit", "-q", "-m", "shop")


def add_rule(shop, keyword="invoice"):
    edit(
        shop / "reach.yaml",
        "  semantic:",
        f"    - {{keywords: [{keyword}], agent: promos}}\n  semantic:",
    )


def test_no_edit_moves_nothing(reach):
    ran = reach("diff", "log.jsonl", "--base", "HEAD", "--max-broken", "0", "--format", "json")
    assert (ran.code, ran.json["moved"], ran.json["edits"]) == (0, 0, 0)


def test_a_ref_and_a_path_give_the_same_counts(reach, shop, tmp_path):
    shutil.copytree(shop, tmp_path / "old")
    add_rule(shop)
    by_ref = reach("diff", "log.jsonl", "--base", "HEAD", "--format", "json").json
    by_path = reach("diff", "log.jsonl", "--base", tmp_path / "old", "--format", "json").json
    assert (by_ref["moved"], by_ref["fixed"], by_ref["broken"]) == (10, 0, 10)
    assert by_ref["groups"] == by_path["groups"]
    assert by_ref["agents"]["billing"]["lost"] == by_ref["agents"]["promos"]["gained"] == 10


def test_a_base_that_is_both_a_folder_and_a_branch_is_not_guessed_at(reach, shop, tmp_path):
    git("branch", "staging")
    add_rule(shop)
    shutil.copytree(shutil.copytree(shop, tmp_path / "copy"), shop / "staging")
    ran = reach("diff", "log.jsonl", "--base", "staging")
    assert (ran.code, "both a path and a git ref" in ran.err) == (2, True)
    for base, moved in (("./staging", 0), ("staging~0", 10)):
        assert reach("diff", "log.jsonl", "--base", base, "--format", "json").json["moved"] == moved


EDITS = {
    "rule": ("reach.yaml", "[lawyer]", "[lawyer, coupon]", "promos", "billing", 4),
    "threshold": (
        "agents/promos.yaml",
        "name: promos",
        "name: promos\nthreshold: 1",
        "promos",
        "none",
        2,
    ),
    "access policy": (
        "agents/promos.yaml",
        "name: promos",
        "name: promos\naccess_policy: {allowed_callers: [orders]}",
        "promos",
        "none",
        2,
    ),
    "example": (
        "agents/billing.yaml",
        "      - 我要开发票",
        "      - 我要开发票\n      - by card\n      - about the moon landing\n      - cash",
        "none",
        "billing",
        10,
    ),
}


@pytest.mark.parametrize("kind", EDITS)
def test_a_group_names_the_line_behind_it(reach, shop, kind):
    path, old, new, source, target, line = EDITS[kind]
    edit(shop / path, old, new)
    groups = reach("diff", "log.jsonl", "--format", "json").json["groups"]
    (cause,) = (g["cause"] for g in groups if (g["source"], g["target"]) == (source, target))
    assert (cause["path"], cause["line"], cause["kind"]) == (path, line, kind)


async def test_each_query_is_encoded_once_for_both_sides(reach, shop, scripted, monkeypatch):
    encoded = Counter()

    async def embed(request):
        texts = (await request.json())["input"]
        encoded.update(texts)
        rows = (np.random.default_rng(list(text.encode())).normal(size=32) for text in texts)
        data = [{"index": index, "embedding": row.tolist()} for index, row in enumerate(rows)]
        return web.json_response({"data": data})

    monkeypatch.setenv("REACH_CACHE_DIR", str(shop / ".cache"))
    server = await scripted(embed)
    endpoint = f"embedding_model: counted\n    api_base: {server.url}"
    edit(shop / "reach.yaml", "embedding_model: none", endpoint)
    git("commit", "-qam", "use an endpoint")
    edit(shop / "agents/billing.yaml", "send me the invoice", "about the moon")
    ran = await asyncio.to_thread(reach, "diff", "log.jsonl", "--format", "json")
    assert ran.json["moved"]
    assert max(encoded[row["query"]] for row in UNLABELLED) == 1


def test_deleting_an_agent_breaks_its_rows(reach, shop):
    (shop / "agents/promos.yaml").unlink()
    ran = reach("diff", "log.jsonl", "--max-drop", "5%")
    assert ran.code == 1
    assert "agents/promos.yaml:1 in HEAD, removed agent: promos" in ran.out
    assert "failed: promos: recall fell" in ran.err


def test_an_unlabelled_log_is_gated_on_lost_traffic(reach, shop):
    write_log(shop / "log.jsonl", UNLABELLED)
    add_rule(shop)
    ran = reach("diff", "log.jsonl", "--max-lost", "10%", "--format", "json")
    assert (ran.code, ran.json["moved"], ran.json["broken"]) == (1, 10, 0)
    assert ran.json["failures"][0].startswith("billing: lost")
    assert reach("diff", "log.jsonl", "--max-broken", "0").code == 2


def test_queries_stay_text_in_markdown(reach, shop):
    queries = ["zz | <img src=x> @team", "zz `` ` [a](http://x)\n# b", "zz \\| **c** `"]
    write_log(shop / "log.jsonl", [{"query": query} for query in queries])
    add_rule(shop, "zz")
    markdown = reach("diff", "log.jsonl", "--format", "markdown").out
    html = MarkdownIt("commonmark").enable("table").render(markdown)
    assert "<code>zz | &lt;img src=x&gt; @team</code>" in html
    assert "<code>zz `` ` [a](http://x) # b</code>" in html
    assert "<code>zz \\ | **c** `</code>" in html


@pytest.mark.parametrize("base", ["no-such-branch", "--output=x"])
def test_an_unknown_base_says_so(reach, base):
    ran = reach("diff", "log.jsonl", f"--base={base}")
    assert (ran.code, "git has no such ref" in ran.err) == (2, True)


def test_a_broken_base_is_named_as_the_base(reach, shop):
    edit(shop / "reach.yaml", "agent: billing", "agent: nobody")
    git("commit", "-qam", "break")
    edit(shop / "reach.yaml", "agent: nobody", "agent: billing")
    ran = reach("diff", "log.jsonl")
    assert (ran.code, 'the base "HEAD" cannot be loaded: reach.yaml:4' in ran.err) == (2, True)


@pytest.mark.parametrize("typed", ["0,02", "much", "2"])
def test_a_share_that_is_none_is_refused_with_an_example(reach, typed):
    ran = reach("diff", "log.jsonl", "--max-drop", typed)
    assert (ran.code, "write 0.95 or 95%" in ran.err) == (2, True)


@pytest.mark.parametrize("labelled_as", ["billing", "finance"])
def test_a_renamed_agent_keeps_its_traffic(reach, shop, labelled_as):
    edit(shop / "agents/billing.yaml", "name: billing", "name: finance")
    edit(shop / "reach.yaml", "agent: billing", "agent: finance")
    edit(shop / "log.jsonl", '"billing"', f'"{labelled_as}"')
    gates = ("--max-broken", "0", "--max-drop", "0", "--max-lost", "0")
    ran = reach("diff", "log.jsonl", *gates, "--format", "json")
    assert (ran.code, ran.json["moved"], ran.json["edits"]) == (0, 0, 0)
    assert (ran.json["renamed"], ran.json["after"]) == ({"billing": "finance"}, ran.json["before"])
    assert "billing is now called finance" in reach("diff", "log.jsonl").out

    add_rule(shop)
    (group,) = reach("diff", "log.jsonl", "--format", "json").json["groups"]
    assert (group["source"], group["broken"], group["cause"]["kind"]) == ("finance", 10, "rule")
    assert {row["expected"] for row in group["examples"]} == {"finance"}


def test_an_agent_that_replaces_another_is_no_rename(reach, shop):
    (shop / "agents/promos.yaml").write_text("name: stores\ncapabilities: [store.hours]\n")
    result = reach("diff", "log.jsonl", "--format", "json").json
    assert result["renamed"] == {}
    assert result["agents"]["promos"]["lost"] == result["agents"]["promos"]["before"]["traffic"] > 0


def test_without_a_commit_the_cure_is_to_make_one_or_name_a_copy(reach, tmp_path):
    shutil.rmtree(tmp_path / ".git")
    outside = reach("diff", "log.jsonl")
    git("init", "-q")
    for ran in (outside, reach("diff", "log.jsonl")):
        assert (ran.code, "commit the project to git, or name a copy" in ran.err) == (2, True)
