"""A replay as one page that needs no network."""

import base64
import hashlib
from collections import Counter
from importlib.resources import files
from string import Template
from typing import Any

import orjson

from reach_cli.core.decision import NO_AGENT
from reach_cli.offline.replay.cases import confidence_of
from reach_cli.offline.replay.outcome import mistake, receiver
from reach_cli.offline.replay.replay import Replay
from reach_cli.offline.replay.shortlist import Kept
from reach_cli.offline.replay.tally import Tally

CASES_ON_PAGE = 5000
_QUERY_CHARACTERS = 500


def render_page(replay: Replay, sources: str) -> str:
    page, style, script = (
        (files(__package__) / "page" / f"page.{kind}").read_text("utf-8")
        for kind in ("html", "css", "js")
    )
    # With no "<" left in it, no query can end the element that holds the data.
    data = orjson.dumps(_data(replay, sources), option=orjson.OPT_NON_STR_KEYS)
    return Template(page).substitute(
        style=style,
        style_hash=_hash(style),
        script=script,
        script_hash=_hash(script),
        data=data.decode().replace("<", "\\u003c"),
    )


def _hash(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _data(replay: Replay, sources: str) -> dict[str, Any]:
    labels: Counter[str | None] = Counter()
    for (_, expected), rows in replay.tally.rows.items():
        labels[expected] += rows
    routes: Counter[tuple[object, ...]] = Counter()
    for key, rows in replay.tally.routes.items():
        routes[key[1:]] += rows
    return {
        "sources": sources,
        "report": replay.report,
        "notes": replay.notes,
        "labels": list(labels.items()),
        "routes": [(*key, rows) for key, rows in routes.items()],
        "cases": [_case(kept, replay.tally) for kept in replay.cases],
        "cases_cut": len(replay.cases) == CASES_ON_PAGE,
    }


def _case(kept: Kept, tally: Tally) -> dict[str, Any]:
    row, registry = kept.outcome.row, tally.registry
    spans = [
        {
            "stop": span.stop,
            "got": (got := receiver(span.decision, row.expected_agent, registry)),
            "mistake": mistake(row.expected_agent, got, span.conversation.agent),
            "confidence": round(confidence_of(span.decision), 3),
        }
        for span in kept.outcome.spans
    ]
    if kept.outcome.spans[-1].stop < (stop := len(tally.thresholds)):
        refused = {"got": NO_AGENT, "mistake": mistake(row.expected_agent, NO_AGENT, None)}
        spans.append(spans[-1] | refused | {"stop": stop})
    return {
        "query": row.query[:_QUERY_CHARACTERS],
        "expected": row.expected_agent,
        "row": row.place.rpartition("/")[2],
        "rows": kept.rows,
        "spans": spans,
    }
