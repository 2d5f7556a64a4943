"""The stages of a turn, in order."""

from reach_cli.gateway.callbacks import call_back
from reach_cli.gateway.run import Stage
from reach_cli.gateway.stages.acting import hold_reply, start_actions
from reach_cli.gateway.stages.answering import ask_agents
from reach_cli.gateway.stages.deciding import name_other_requests, refuse_unrouted, route
from reach_cli.gateway.stages.delivering import deliver, prepare_for_channel
from reach_cli.gateway.stages.involving_people import (
    hand_to_person,
    hold_for_review,
    leave_to_person,
)
from reach_cli.gateway.stages.remembering import recall, remember
from reach_cli.gateway.stages.workflows import brief_step, keep_step_reply, wake_run

ANSWER: tuple[Stage, ...] = (
    prepare_for_channel,
    recall,
    brief_step,
    leave_to_person,
    route,
    refuse_unrouted,
    ask_agents,
    start_actions,
    name_other_requests,
)
"""Run until one ends the turn or raises. A turn that passes them all is completed."""

CONCLUDE: tuple[Stage, ...] = (
    keep_step_reply,
    hold_reply,
    hold_for_review,
    hand_to_person,
    remember,
)
"""Run however the turn ended."""

DELIVER: tuple[Stage, ...] = (hold_for_review, deliver, wake_run, call_back)
"""Run then, and again when a turn that was left pending is settled."""

NEVER_TWICE = frozenset({ask_agents})
"""Any other stage that finds the store away is run again once it is back."""
