"""The rows to label, and the themes among the refused."""

from typing import Any

from reach_cli.cli.output import one_line, show, show_table
from reach_cli.offline.review.review import Item, Review

_EXAMPLES = 3


def show_review(review: Review) -> None:
    rows = [
        (one_line(item.row.query, 48), why(item), _best(item), item.row.place)
        for item in review.items
    ]
    if rows:
        title = f"Most worth labelling, of {review.rows:,} rows"
        show_table(("query", "why", "best candidate", "row"), rows, title)
    else:
        show(
            "No row needs a label: each has one that fits, is an example, or is settled by a rule."
        )
    if review.themes:
        show(
            f"Themes among the {review.refused:,} refused rows; each may want an agent or examples"
        )
    for theme in review.themes:
        near = f", nearest to {theme.nearest_agent}" if theme.nearest_agent else ""
        show(f"\n  {theme.share:.1%} of them{near}")
        for query in theme.queries[:_EXAMPLES]:
            show(f"    {one_line(query)}")


def why(item: Item) -> str:
    return item.why + (f", {item.repeats:,} times" if item.repeats > 1 else "")


def _best(item: Item) -> str:
    return "".join(f"{best.agent} {best.confidence:.2f}" for best in item.candidates[:1])


def as_json(review: Review) -> dict[str, Any]:
    items = [
        {
            "query": item.row.query,
            "row": item.row.place,
            "why": item.why,
            "repeats": item.repeats,
            "expected_agent": item.row.expected_agent,
            "candidates": item.candidates,
        }
        for item in review.items
    ]
    return {"rows": review.rows, "refused": review.refused, "items": items, "themes": review.themes}
