"""Deliveries in the terminal."""

from collections.abc import Sequence
from textwrap import indent

from reach_cli.cli.output import one_line, show
from reach_cli.core.action import iso_time
from reach_cli.store.delivery_desk import Delivery

_NEXT_STEP = {
    "undelivered": "Send it again: reach deliveries resend {0}",
    "in_doubt": "Look at the chat. If it is not there: reach deliveries resend {0}\n"
    "If it is: reach deliveries resend {0} --arrived",
}


def show_deliveries(deliveries: Sequence[Delivery]) -> None:
    for each in deliveries:
        show(f"{each.id}  {each.status:<11}  {iso_time(each.created_at)}  {_where(each)}")
        show(f"    {one_line(each.text, 96) or f'({each.kind})'}")
        if each.error:
            show(f"    {one_line(each.error, 200)}")


def show_delivery(delivery: Delivery, options: str) -> None:
    parts = f"{delivery.parts_sent} of {delivery.parts} sent" if delivery.parts else None
    facts = {
        "status": delivery.status,
        "kind": delivery.kind,
        "to": _where(delivery),
        "parts": parts,
        "queued": iso_time(delivery.created_at),
        "error": delivery.error,
        "help": delivery.help,
        "trace": delivery.trace_id,
    }
    for name, value in facts.items():
        if value:
            show(f"{name:<7} {one_line(value, 400)}")
    if delivery.text:
        show("\n" + indent(delivery.text, "│ ", lambda _: True))
    if delivery.status in _NEXT_STEP and delivery.kind != "unanswered":
        show("\n" + _NEXT_STEP[delivery.status].format(delivery.id + options))


def _where(delivery: Delivery) -> str:
    return one_line(f"{delivery.channel} {delivery.to}")
