import codecs
from textwrap import dedent

import pytest
import yaml
from hypothesis import assume, given
from hypothesis import strategies as st

from reach_cli.config.document import read_yaml
from reach_cli.config.editing import add_examples, add_excludes, append_items, set_value
from reach_cli.config.project import save_files, settings_path
from reach_cli.config.values import typed
from reach_cli.config.writing import to_yaml
from reach_cli.core.errors import Conflict, Invalid, NotFound
from reach_cli.lint.load import load_registry

THRESHOLD = ("routing", "semantic", "threshold")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", "routing:\n  semantic:\n    threshold: 0.7\n"),
        ("# 空", "# 空\nrouting:\n  semantic:\n    threshold: 0.7\n"),
        (
            "routing: # 路由\nsafety: {}\n",
            "routing: # 路由\n  semantic:\n    threshold: 0.7\nsafety: {}\n",
        ),
        (
            "routing:\n    semantic:\n        threshold: 0.6  # 😀 why\n",
            "routing:\n    semantic:\n        threshold: 0.7  # 😀 why\n",
        ),
        (
            "routing:\n  semantic:\n    top_k: 3 # few\n\n# next\nsafety: {}",
            "routing:\n  semantic:\n    top_k: 3 # few\n    threshold: 0.7\n\n# next\nsafety: {}",
        ),
        ("routing: {semantic: {top_k: 3}}", "routing: {semantic: {top_k: 3, threshold: 0.7}}"),
        ("routing: {}\n", "routing: {semantic: {threshold: 0.7}}\n"),
        ("routing:\n semantic:\n  threshold:\n", "routing:\n semantic:\n  threshold: 0.7\n"),
        (
            "routing:\r\n  strategy: weighted\r\n",
            "routing:\r\n  strategy: weighted\r\n  semantic:\r\n    threshold: 0.7\r\n",
        ),
    ],
)
def test_setting_a_value_changes_nothing_else(before, after):
    assert set_value(before, THRESHOLD, 0.7) == after


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("excludes:\n- a # one\n# end\n", "excludes:\n- a # one\n- 'no'\n- b, c\n# end\n"),
        ("excludes: [a] # one\n", "excludes: [a, 'no', 'b, c'] # one\n"),
        ("excludes: [] # none\n", "excludes: # none\n  - 'no'\n  - b, c\n"),
        ("excludes: a\n", "excludes:\n  - a\n  - 'no'\n  - b, c\n"),
        ("description: |\n  a\n\n", "description: |\n  a\nexcludes:\n  - 'no'\n  - b, c\n\n"),
    ],
)
def test_items_are_added_in_the_style_of_their_list(before, after):
    assert add_excludes("name: x\n" + before, "x", ["no", "b, c"]) == "name: x\n" + after


def test_a_bare_capability_gets_the_long_form_in_the_right_document():
    text = dedent("""\
        name: a
        capabilities: [a.one]
        ---
        name: b
        capabilities:
          - order.query  # 查单
          - order.track
    """)
    edited = add_examples(add_examples(text, "b", "order.query", ["我的单"]), "a", "a.one", ["hi"])
    assert edited == dedent("""\
        name: a
        capabilities: [{id: a.one, examples: [hi]}]
        ---
        name: b
        capabilities:
          - id: order.query  # 查单
            examples:
              - 我的单
          - order.track
    """)
    with pytest.raises(NotFound):
        add_examples(text, "a", "order.query", ["x"])


def test_a_replaced_list_keeps_the_text_and_comments_of_the_items_that_stay():
    text = dedent("""\
        routing:
          rules:  # in order
            # legal asked for this
            - {keywords: [投诉], agent: a}
            # going
            - {keywords: [x], agent: b}
          strategy: weighted
    """)
    rules = [{"pattern": r"\d+", "agent": "c"}, {"agent": "a", "keywords": ["投诉"]}]
    assert set_value(text, ("routing", "rules"), rules) == dedent("""\
        routing:
          rules:  # in order
            - pattern: '\\d+'
              agent: c
            # legal asked for this
            - {keywords: [投诉], agent: a}
          strategy: weighted
    """)
    assert yaml.safe_load(set_value(text, ("routing", "rules"), []))["routing"]["rules"] == []


def test_an_edit_that_an_anchor_would_spread_is_refused():
    with pytest.raises(Invalid, match="without changing something else"):
        append_items("aliases: &both [a]\nexcludes: *both\n", ("excludes",), ["b"])
    with pytest.raises(Invalid, match="cannot edit"):
        set_value("a: &same 1\nb: &same 2\n", ("b",), 3)


texts = st.text(max_size=12) | st.text(" :#-'\"“”,[]{}\n\u3000a1.好", max_size=6)
values = st.recursive(
    texts | st.integers(-999, 999) | st.booleans(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(texts, values, min_size=1, max_size=4))
def test_whatever_is_written_reads_back_the_same_here_and_elsewhere(fields):
    text = to_yaml(fields, "a\nb")
    documents, problems = read_yaml(text, "x")
    assert (typed(documents), problems) == ([fields], [])
    assert yaml.safe_load(text) == fields


@given(
    values, values, st.lists(texts, min_size=1, max_size=3), st.sampled_from([None, True, False])
)
def test_edits_work_on_any_style(old, new, items, flow):
    fields = {"a": {"b": old, "list": ["x"]}, "z": "end"}
    text = yaml.safe_dump(fields, default_flow_style=flow, allow_unicode=True)
    # PyYAML leaves bare what reach takes for a slip, such as a full-width space or curly quotes.
    documents, problems = read_yaml(text, "x")
    assume(not problems and typed(documents) == [fields])
    text = append_items(set_value(text, ("a", "b"), new), ("a", "list"), items)
    assert yaml.safe_load(text) == {"a": {"b": new, "list": ["x", *items]}, "z": "end"}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "gb18030"])
def test_a_saved_file_keeps_its_encoding_and_line_ends(project, encoding):
    root = project({"agents/a.yaml": {"name": "a", "capabilities": ["a.b"]}})
    text = "# 路由的阈值，按上个月的日志选定\r\nrouting:\r\n  semantic: {threshold: 0.6}\r\n"
    (root / "prod.yaml").write_bytes(codecs.encode(text, encoding))
    registry = load_registry(root / "prod.yaml")
    path = settings_path(registry)
    save_files(registry, {path: set_value(registry.files[path], THRESHOLD, 0.7)})
    assert (root / "prod.yaml").read_bytes() == text.replace("0.6", "0.7").encode(encoding)


def test_a_file_that_changed_since_it_was_read_is_not_overwritten(project):
    root = project({"agents/a.yaml": {"name": "a", "capabilities": ["a.b"]}})
    registry = load_registry(root)
    (root / "reach.yaml").write_text("# mine\n")
    with pytest.raises(Conflict):
        save_files(registry, {"reach.yaml": "routing: {}\n"})
    assert (root / "reach.yaml").read_text() == "# mine\n"
