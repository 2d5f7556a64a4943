"""Files as people save and type them give the clean result, or a message that names the cause."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.config.agent import Agent
from reach_cli.config.project import read_files
from reach_cli.config.settings import Settings
from reach_cli.config.validation import read_declarations
from reach_cli.core import bounds
from reach_cli.core.decoding import decode
from reach_cli.core.errors import Invalid
from reach_cli.lint.load import InvalidRegistry, load_registry
from reach_cli.lint.run import lint

CLEAN = """\
name: order_agent
description: 处理订单查询。不处理优惠券。
capabilities:
  - order.query
aliases: [查单, where is my order]
"""
HEAD = "name: a\ncapabilities: [a.b]\n"


def read(text, kind=Agent):
    found, problems = read_declarations(kind, text, "a.yaml")
    return (found[0] if found else None), problems


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_any_encoding_and_line_end_gives_the_same_agent(tmp_path, encoding, newline):
    (tmp_path / "order.yml").write_bytes(CLEAN.replace("\n", newline).encode(encoding))
    agent = load_registry(tmp_path).agents["order_agent"]
    assert agent == read(CLEAN)[0]
    assert (agent.place("aliases", 1).line, agent.place("aliases", 1).column) == (5, 15)


@given(st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\ufeff")))
def test_valid_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode(), "x").text == text


def test_gb18030_that_shows_too_late_to_be_recognised_is_refused_with_its_line():
    text = "- where is my parcel\n" * 30_000 + "- 我的订单到哪了\n"
    with pytest.raises(Invalid) as refusal:
        decode(text.encode("gb18030"), "x")
    assert (refusal.value.place.line, "as UTF-8" in refusal.value.help) == (30_001, True)


@pytest.mark.parametrize("word", ["退款", "发票", "无"])
def test_one_chinese_word_is_not_taken_for_accents(word):
    text = f"{HEAD}aliases: [{word}]\n"
    assert decode(text.encode("gb18030"), "x").text == text


@pytest.mark.parametrize("word", ["don’t", "Müller", "café", "£20"])
def test_an_accent_is_not_taken_for_chinese(tmp_path, reach, word):
    (tmp_path / "a.yaml").write_bytes(f"{HEAD}aliases: [{word}]\n".encode("cp1252"))
    found = reach("validate", tmp_path, "--format", "json").json["diagnostics"]
    assert [(d["line"], d["message"]) for d in found] == [(3, "a.yaml is not text in UTF-8")]


def test_a_binary_file_is_named():
    with pytest.raises(Invalid, match=r"logo\.yaml is not text"):
        decode(bytes(range(256)) * 4, "logo.yaml")


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("order_agent", "“order_agent”").replace("查单", "‘查单’"),
        CLEAN.replace("order.query", "order.query\xa0").replace("_agent", "_agent\u200b"),
        CLEAN.replace("name: ", "name:\t"),
        f"---\n{CLEAN}version:\nexcludes:\n  -\nx-owner: team 7\n...\n",
    ],
)
def test_harmless_ways_of_typing_give_the_same_agent(typed):
    agent, problems = read(typed)
    assert (agent.model_dump(), problems) == (read(CLEAN)[0].model_dump(), [])


def test_text_fields_keep_what_was_typed():
    agent, _ = read(HEAD + "version: 1.10\naliases: [yes, no, 12306, 010, 12:30, null, 2026-13-45]")
    assert agent.version == "1.10"
    assert agent.aliases == ("yes", "no", "12306", "010", "12:30", "null", "2026-13-45")


@pytest.mark.parametrize(
    ("text", "cause", "line", "column"),
    [
        ("name：a\ncapabilities: [a.b]\n", "full-width colon", 1, 5),
        ("name: a\ndescription：b\ncapabilities: [a.b]\n", "full-width colon", 2, 12),
        (HEAD + "access_policy:\n  rate_limit：1/s\n", "full-width colon", 4, 13),
        (HEAD + "aliases:\n\t- x\n", "a tab", 4, 1),
        (HEAD + "access_policy:\n\u3000rate_limit: 1/s\n", "full-width or invisible space", 4, 1),
        (HEAD + "aliases:\n\xa0\xa0- x\n", "full-width or invisible space", 4, 1),
        (HEAD + "description:orders\nversion: 1\n", "no space after the colon", 3, 12),
        (HEAD + "aliases:\n  -查单\n  -退款\n", "no space after the dash", 4, 3),
        (HEAD + "aliases:\n  – 查单\n", "not a plain dash", 4, 3),
        (HEAD + "aliases:\n  - 查单\n    - 退款\n", "more of the text above", 5, 5),
        (HEAD + "aliases: 【查单，退款】\n", "full-width bracket", 3, 10),
        (HEAD + "description: Orders: status\n", 'text that holds ": "', 3, 20),
        (HEAD + "description: 'it's late'\n", "single quote", 3, 17),
        (HEAD + 'description: "ORD\\d+"\n', "backslash in double quotes", 3, 18),
        (HEAD + "aliases:\n  - @admin\n", "starts with a sign", 4, 5),
        (HEAD + "channels: [{api_key: ${KEY}}]\n", "${...} in brackets", 3, 22),
        (HEAD + "version: !env VERSION\n", "tag !env", 3, 10),
        (f"```yaml\n{HEAD}```\n", "code fence", 1, 1),
        (HEAD + "<<<<<<< HEAD\nversion: 1\n", "unfinished merge", 3, 1),
        (HEAD + "description: 好\x1b[2J\n", "control character U+001B", 3, 15),
    ],
)
def test_a_slip_of_the_keyboard_is_named_where_it_stands(text, cause, line, column):
    (problem,) = read(text)[1]
    assert cause in problem.message
    assert (problem.code, problem.place.line, problem.place.column) == ("R101", line, column)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("routing: {stratgy: weighted}", 'did you mean "strategy"?'),
        ("routing: {semantic: {topK: 3}}", 'did you mean "top_k"?'),
        ("routing: {threshold: 0.7}", 'it belongs under "semantic"'),
        ("routing: {safety: {}}", "indent it less"),
        ("safety: {colour: red}", "use one of: max_hops"),
        ("routing: {strategy: rules-only}", 'did you mean "rules_only"?'),
        ("routing: {semantic: {threshold: 80}}", "for 80%, write 0.8"),
        ("routing: {semantic: {threshold: .nan}}", '"threshold" must be a number'),
        ("server: {port: [1]}", '"port" must be a whole number, not a list'),
        ("server: 8700", '"server" must be keys and values, not "8700"'),
        ("server: {port: '${NO_SUCH_PORT}'}", "NO_SUCH_PORT is not set"),
        ("server: {api_keys: [{role: admin}]}", 'this item of "api_keys" needs the key "key"'),
        ("safety: {caller_rate_limit: 0/min}", "is not a rate such as"),
    ],
)
def test_a_wrong_key_or_value_gets_one_finding_with_its_cure(text, said):
    settings, (problem,) = read(text, Settings)
    assert said in f"{problem.message} {problem.help}"
    assert settings is not None


def test_variables_are_read_in_settings_but_not_in_peoples_words(monkeypatch):
    monkeypatch.setenv("PORT", "9000")
    assert read("server: {port: '${PORT}'}", Settings)[0].server.port == 9000
    agent, _ = read(HEAD + "description: costs ${PORT}\nexamples: ${PORT} off")
    assert (agent.description, agent.examples) == ("costs ${PORT}", ("${PORT} off",))


def test_the_sound_part_of_a_faulty_agent_is_kept_with_its_places():
    agent, problems = read(
        "name: a\nthreshold: 7\ncapabilities:\n- {description: x}\n- id: a.b\n"
        "  exampels: [{x: y}, kept]\n"
    )
    assert sorted(problem.code for problem in problems) == ["R103", "R104", "R104", "R105"]
    (capability,) = agent.capabilities
    assert (capability.examples, capability.place("examples", 0).column) == (("kept",), 22)


def test_anchors_and_merges_work():
    agent, _ = read(HEAD + "x-base: &base {retries: 7}\nchannels: [{<<: *base, timeout_ms: 9}]")
    assert (agent.channels[0].retries, agent.channels[0].timeout_ms) == (7, 9)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30)),
            "aliases expand",
        ),
        (f"a: &a {'x' * 100_000}\nexamples: [{'*a, ' * 10_000}]", "aliases expand"),
        ("a: &a [*a]", "names no anchor"),
        ("a: " + "[" * 100_000, "nest"),
        ("- " * 100_000, "nest"),
    ],
    ids=["laughs", "long text", "loop", "brackets", "dashes"],
)
def test_a_bomb_is_refused(text, said):
    (problem,) = read(text)[1]
    assert said in problem.message


def test_a_mapping_that_an_anchor_makes_two_kinds_is_reported_once():
    text = HEAD + "access_policy: &both {endpoint: x}\nchannels: [*both]\n"
    assert [problem.message for problem in read(text)[1]] == ['unknown key "endpoint"']


def test_a_file_past_the_size_limit_is_refused(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(bounds.YAML_BYTES + 1)
    with pytest.raises(InvalidRegistry, match=r"huge\.yaml is larger than 32 MiB"):
        load_registry(tmp_path)


PIECES = [
    *"\n\n\n\r\t :-[]{},'\"#&*!|>?：“”\u3000\u2028",
    *(": ", "- ", "\n  ", "---\n", "${X}", "<<: ", "name", "capabilities", "channels", "routing"),
    *("rules", "pattern", "aliases", "id", "a.b", "查单", "1"),
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_any_text_gives_findings_within_the_file_and_no_crash(tmp_path_factory, text):
    files = {"reach.yaml": text, "agents/a.yaml": HEAD + text}
    for found in lint(*read_files(tmp_path_factory.getbasetemp(), files)):
        assert 1 <= found.place.line <= len(files[found.place.path]) + 1
