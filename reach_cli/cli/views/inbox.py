"""The inbox in the terminal."""

from collections.abc import Sequence
from textwrap import indent

from reach_cli.cli.output import one_line, show
from reach_cli.core.action import iso_time
from reach_cli.store.inbox_desk import Case, CaseFile

_NEXT_STEP = {
    "handover": 'reach inbox reply {0} "..."\nreach inbox hand-back {0}',
    "review": "reach inbox approve|reject {0}",
}


def show_cases(cases: Sequence[Case]) -> None:
    for case in cases:
        _show_heading(case)
        show(f"    user: {one_line(case.last_message, 90)}")
        if case.draft:
            show(f"    draft: {one_line(case.draft.text, 90)}")


def show_case(found: CaseFile, options: str) -> None:
    case = found.case
    _show_heading(case)
    if case.detail:
        show(f"    {one_line(case.detail, 400)}")
    for line in found.transcript:
        show("\n" + one_line(f"{iso_time(line.at)}  {line.role} {line.author}", 200))
        _show_text(line.text, *(f"[{file.name or 'file'}] {file.url or ''}" for file in line.files))
    if draft := case.draft:
        show("\ndraft")
        cards = (f"[{a.type}] {a.title} {a.text} {a.url} {a.image_url}" for a in draft.attachments)
        _show_text(draft.text, *cards)
    if case.status == "open":
        show("\n" + _NEXT_STEP[case.kind].format(case.id + options))


def _show_heading(case: Case) -> None:
    state = (
        ("waiting" if case.needs_answer else "answered") if case.status == "open" else case.status
    )
    who = one_line(f"{case.user_id or case.caller} on {case.channel}")
    show(f"{case.id}  {case.kind} ({case.reason})  {state}  {iso_time(case.opened_at)}  {who}")


def _show_text(*texts: str) -> None:
    """With a margin, so that no user's line can pass for somebody else's."""
    show(indent("\n".join(text.rstrip() for text in texts), "│ ", lambda _: True))
