import csv
import gzip
import io
import json
import os
import threading
import zipfile
from datetime import UTC, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from reach_cli.core import bounds
from reach_cli.core.errors import ReachError
from reach_cli.lint.load import load_registry
from reach_cli.offline.logs import Log
from reach_cli.offline.logs.delimited import csv_writer
from tests.support.shop import read_lines

ROWS = [
    ("我的订单到哪了，昨天下的单", "order_agent"),
    ('where is my parcel, the "blue" one; please', "order_agent"),
    ("12306", "none"),
    ("退款什么时候到账", None),
]
OBJECTS = [{"query": query, "expected_agent": agent} for query, agent in ROWS]
JSONL = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in OBJECTS)


def table(header=("query", "expected_agent"), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows([header, *ROWS])
    return text.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


@pytest.fixture
def read(tmp_path):
    def call(name, content, *registries, **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        log = Log([path], registries, **options)
        return list(log), log

    return call


def faults(log):
    return {int(place.split(":")[-1]): p.message for p in log.problems for place in p.places}


SAVED = {
    "plain.jsonl": JSONL,
    "lines.json": JSONL,
    "no_suffix": JSONL,
    "bom_crlf.jsonl": "\ufeff" + JSONL.replace("\n", "\r\n\r\n"),
    "pandas.jsonl": JSONL.replace("null", "NaN"),
    "capitals.jsonl": JSONL.replace("query", "Text").replace("expected_agent", "Expected Agent"),
    "list.json": json.dumps(OBJECTS, indent=2),
    "list.jsonl": json.dumps(OBJECTS),
    "pasted.json": f"// March\n```json\n{json.dumps(OBJECTS, indent=2)}\n```\n",
    "wrapped.json": json.dumps({"count": 4, "rows": OBJECTS}),
    "jq.json": "\n".join(json.dumps(row, indent=2) for row in OBJECTS),
    "packed.jsonl.gz": gzip.compress(JSONL.encode()),
    "excel.CSV": table().encode("utf-8-sig"),
    "gb18030.csv": table(("问题", "期望Agent")).encode("gb18030"),
    "unicode.txt": table(delimiter="\t").encode("utf-16"),
    "semicolons.csv": "sep=;\n" + table(delimiter=";"),
    "titled.csv": "Question\nMarch, 2027\n\n" + table((" Text ", "Label")) + ",\n\n---,---\n",
    "old_mac.csv": table(lineterminator="\r"),
    "quoted.tsv": table(delimiter="\t", quoting=csv.QUOTE_ALL),
    "book.xlsx": workbook(
        Notes=[["read me"]],
        Log=[["March"], [], ["问题（必填）", "标签"], *ROWS[:2], [], [12306, "None"], ROWS[3]],
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(read, name):
    rows, log = read(name, SAVED[name])
    assert [(row.query, row.expected_agent) for row in rows] == ROWS
    assert log.skipped == 0


def test_the_encoding_may_show_only_late_in_the_file(read):
    content = "query\n" + "where is my parcel\n" * 10_000 + "我的订单到哪了，昨天下的单\n"
    rows, _ = read("late.csv", content.encode("gb18030"))
    assert rows[-1].query == ROWS[0][0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_log_cut_in_the_middle_of_a_character_loses_only_that_row(read, encoding):
    rows, log = read("cut.jsonl", (JSONL + '{"query": "退').encode(encoding)[:-1])
    assert [row.query for row in rows] == [query for query, _ in ROWS]
    assert list(faults(log)) == [5]


def test_a_list_longer_than_the_window_is_read_whole(read):
    queries = [f"问题 {number} " + "x" * 300 for number in range(8000)]
    rows, _ = read("long.json", json.dumps([{"query": query} for query in queries], indent=1))
    assert [row.query for row in rows] == queries
    assert rows[-1].number == 2 + 3 * 7999


def test_bad_json_rows_are_reported_by_number_and_the_rest_kept(read):
    lines = ['{"query": "a"}', "{oops", "[1]", '{"other": 1}', '{"query": " "}', '{"query": [1]}']
    lines += ['{"query": "b", "metadata": 3}', '{"query": "\\ud800"}', "[" * 5000, '{"query": 7}']
    rows, log = read("bad.jsonl", "\n".join(lines))
    assert [row.query for row in rows] == ["a", "7"]
    assert sorted(faults(log)) == [2, 3, 4, 5, 6, 7, 8, 9]
    assert log.skipped == 8


def test_an_unclosed_quote_does_not_swallow_later_rows(read):
    text = 'query,label\n"oops,a\nfine,a\n"two\nlines",a\n"VIP" price,b\nx, y,b\n'
    rows, log = read("quotes.csv", text)
    assert [(row.number, row.query) for row in rows] == [
        (3, "fine"),
        (4, "two\nlines"),
        (6, "VIP price"),
    ]
    assert "never closed" in faults(log)[2]
    assert "3 cells" in faults(log)[7]


def test_with_one_column_a_comma_is_text(read):
    rows, _ = read("one.csv", 'query\nhello, world\n"a, b"\n')
    assert [row.query for row in rows] == ["hello, world", "a, b"]


def test_a_row_may_stop_short_of_the_header(read):
    rows, _ = read("short.csv", "query,expected_agent,timestamp\nhello\n")
    assert (rows[0].query, rows[0].expected_agent) == ("hello", None)


def test_a_routers_own_choice_is_no_label(read):
    rows, _ = read("out.csv", "query,agent,confidence\nhello,order_agent,0.9\n")
    assert rows[0].expected_agent is None


def test_a_column_that_was_taken_for_the_label_is_named_with_the_cure(read, project):
    registry = load_registry(project({"agents/a.yaml": {"name": "a", "capabilities": ["a.b"]}}))
    with pytest.raises(ReachError) as refusal:
        read("tickets.csv", "query,category\nhello,shipping\n", registry)
    assert '"category" as expected_agent; rename it' in refusal.value.help


def test_a_mistyped_column_is_pointed_out(read):
    _, log = read("typo.csv", "query,expected_agnet\nhello,order_agent\n")
    assert 'did you mean "expected_agent"' in log.remarks[0]


def test_labels_are_matched_to_the_registry(read, project):
    agent = {"name": "order_agent", "capabilities": ["order.track"]}
    registry = load_registry(project({"agents/order.yaml": agent}))
    text = "query,expected_agent,expected_capability\na,Order Agent,\nb,,order.track\n"
    text += "c,order.track,\nd,oder_agent,\ne,order_agent,order.trak\nf,OOS,\n"
    rows, log = read("labels.csv", text, registry)
    assert [(row.expected_agent, row.expected_capability) for row in rows] == [
        ("order_agent", None),
        ("order_agent", "order.track"),
        ("order_agent", "order.track"),
        ("order_agent", None),
        ("none", None),
    ]
    assert 'did you mean "order_agent"' in faults(log)[5]
    assert 'did you mean "order.track"' in faults(log)[6]
    assert (log.skipped, log.unknown_labels) == (1, 1)


@pytest.mark.parametrize(
    "typed",
    [
        "2027-01-02T08:05:00Z",
        "2027/1/2 8:05",
        "2027-01-02 16:05:00+08:00",
        "2027年1月2日 08:05",
        1798877100,
        1798877100000,
        46389.336805555555,
        "2 Jan 2027 08:05",
        "January 2, 2027 8:05 AM",
        "Sat, 02 Jan 2027 16:05:00 +0800",
        "Sat, 02 Jan 2027 08:05:00 GMT",
    ],
)
def test_timestamps(read, typed):
    rows, _ = read("time.jsonl", json.dumps({"query": "a", "timestamp": typed}))
    assert rows[0].timestamp == 1798877100


@pytest.mark.parametrize("typed", ["14/01/2027", "1/14/2027", "14.01.2027"])
def test_a_day_that_cannot_be_a_month_may_stand_on_either_side(read, typed):
    rows, _ = read("time.csv", f"query,time\na,{typed} 08:05\n")
    assert rows[0].timestamp == 1798877100 + 12 * 86_400


@pytest.mark.parametrize(
    "typed", ["01/02/2027", "14/01/27", "09:30", "Jan 2027", "2 Jan 2027 08:05 CST", "7", "nan"]
)
def test_a_time_that_would_need_a_guess_is_reported(read, typed):
    rows, log = read("time.csv", f"query,time\na,{typed}\n")
    assert rows[0].timestamp is None
    assert "can be read two ways" in log.problems[0].message


@pytest.mark.parametrize(("text", "saved"), [("I don’t know", "cp1252"), ("我要開發票", "big5")])
def test_rows_in_another_encoding_are_reported_and_never_read_as_gb18030(read, text, saved):
    rows, log = read("excel.csv", f"query\nhello\n{text}\n".encode(saved))
    assert [row.query for row in rows] == ["hello"]
    assert "save the file as UTF-8" in faults(log)[3]


def test_a_header_in_another_encoding_is_refused_for_that(read):
    with pytest.raises(ReachError, match="not text in a known encoding"):
        read("taiwan.csv", "問題,標籤\n我要開發票,billing\n".encode("big5"))


def test_a_tenant_may_be_called_na(read):
    rows, _ = read("r.csv", "query,expected_agent,tenant\nhello,NA,NA\n")
    assert (rows[0].expected_agent, rows[0].tenant) == (None, "NA")


def test_since_does_not_guess_at_an_ambiguous_date(read):
    text = "query,time\nold,2026-01-01\nnew,2027-01-02\nunclear,01/02/2027\n"
    rows, log = read("time.csv", text, since=1798000000)
    assert [row.query for row in rows] == ["new"]
    assert "--since needs" in faults(log)[4]


def test_a_folder_is_read_in_name_order_without_its_clutter(tmp_path):
    for name in ("b.csv", "a/x.tsv", "~$b.xlsx", ".hidden/c.csv", "README.md"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f"query\n{name}\n")
    assert [row.query for row in Log([tmp_path, tmp_path / "b.csv"])] == ["a/x.tsv", "b.csv"]


def test_a_pipe_can_be_read(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[JSONL.encode()], daemon=True).start()
    assert len(list(Log([pipe]))) == len(ROWS)


def zipped(content):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sheet.xml", content)
    return packed.getvalue()


UNREADABLE = {
    "empty.csv": (b"", "has no rows"),
    "header.csv": (b"query,label\n", "has no rows"),
    "headless.csv": (b"where is it,order_agent\n", 'no "query" column'),
    "twice.csv": (b"query,query\na,b\n", "two columns"),
    "other.jsonl": (b'{"q1": "a"}\n', "no usable row"),
    "broken.json": (b'[{"query": "a"},\n{"query" "b"}]', "not valid JSON"),
    "deep.json": (b'[{"a":' * 50_000, "nested too deeply"),
    "cut.jsonl.gz": (gzip.compress(JSONL.encode())[:-12], "is damaged"),
    "old.xls": (b"\xd0\xcf\x11\xe0\xa1\xb1", "old .xls"),
    "archive.xlsx": (zipped("x"), "not an Excel workbook"),
    "bomb.csv.gz": (gzip.compress(b"\n" * 3 * bounds.MIB), "unpacks to more than 2 MiB"),
    "bomb.xlsx": (zipped(b" " * 3 * bounds.MIB), "unpacks to more than 2 MiB"),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_a_file_that_cannot_be_read_says_why(read, monkeypatch, name):
    monkeypatch.setattr(bounds, "LOG_UNPACKED_BYTES", 2 * bounds.MIB)
    monkeypatch.setattr(bounds, "LOG_WORKBOOK_BYTES", 2 * bounds.MIB)
    content, cause = UNREADABLE[name]
    with pytest.raises(ReachError, match=cause) as raised:
        read(name, content)
    assert name in raised.value.message


def test_undecodable_names_and_metadata_do_not_stop_the_log(read):
    lines = ['{"query": "a", "问\\ud800": 1}', '{"query": "b", "metadata": {"a": "\\ud800"}}']
    rows, log = read("odd.jsonl", "\n".join(lines))
    assert ([row.query for row in rows], list(faults(log))) == (["a"], [2])


def test_an_endless_row_is_skipped(read):
    rows, log = read("long.csv", "query,label\n" + "x" * 3 * bounds.MIB + "\nfine,a\n")
    assert [(row.number, row.query) for row in rows] == [(3, "fine")]
    assert "longer than" in faults(log)[2]


@given(st.lists(st.text("ab ,;\"'=+-@\n订", min_size=1).map(str.strip).filter(bool), min_size=1))
def test_what_reach_writes_as_csv_reads_back_and_is_no_formula(tmp_path_factory, queries):
    path = tmp_path_factory.mktemp("csv") / "out.csv"
    with path.open("w", encoding="utf-8", newline="") as stream:
        write = csv_writer(stream)
        for cells in [("query", "label"), *((query, "a") for query in queries)]:
            write(cells)
    assert [row.query for row in Log([path])] == queries
    with path.open(encoding="utf-8-sig", newline="") as stream:
        assert not any(cells[0].startswith(tuple("=+-@")) for cells in csv.reader(stream))


@pytest.mark.parametrize(
    ("others", "month"),
    [(["25/01/2027"], 2), (["1.25.2027 9:30 PM"], 1), (["25/01/2027", "01/25/2027"], None)],
)
def test_a_later_date_shows_how_the_file_writes_them(read, others, month):
    rows, log = read("t.csv", "\na,".join(["query,time", "01/02/2027 8:05 PM", *others]))
    meant = month and datetime(2027, month, 3 - month, 20, 5, tzinfo=UTC).timestamp()
    assert rows[0].timestamp == meant
    assert all(row.timestamp for row in rows[1:])
    assert len(log.problems) == (month is None)


@pytest.mark.parametrize(
    ("text", "saved"), [("größe", "cp1252"), ("我要開發票", "big5"), ("환불해 주세요", "cp949")]
)
def test_a_log_in_a_look_alike_encoding_is_read_once_that_is_named(reach, shop, text, saved):
    (shop / "excel.csv").write_bytes(f"query\nhello\n{text}\n".encode(saved))
    assert "name its --encoding" in reach("replay", "excel.csv").err
    assert reach("replay", "excel.csv", "--encoding", saved, "--decisions", "d.jsonl").code == 0
    assert [row["query"] for row in read_lines(shop / "d.jsonl")] == ["hello", text]


@pytest.mark.parametrize("name", ["ansii", "hex", "idna", "utf-16"])
def test_a_wrong_encoding_is_an_error_of_use(reach, shop, name):
    ran = reach("replay", "log.jsonl", "--encoding", name)
    assert (ran.code, "encoding" in ran.err, "bug" in ran.err) == (2, True, False)
