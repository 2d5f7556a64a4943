"""A decision and its explanation, for people."""

from collections.abc import Sequence

from reach_cli.cli.output import one_line, show
from reach_cli.core.decision import Decision
from reach_cli.routing.explain import Explanation, Resemblance


def show_decision(decision: Decision, *, with_candidates: bool) -> None:
    if decision.routed:
        target = _target(decision.matched_agent or "", decision.matched_capability)
        reason = f": {decision.reason}" if decision.reason else ""
        show(f"{target}  confidence {decision.confidence:.2f}, via {decision.via}{reason}")
    elif decision.matched_agent:
        show(f"{decision.matched_agent}  as the default agent: {decision.reason}")
    else:
        show(f"refused: {decision.reason}")
    for request in decision.also:
        show(f"also {_target(request.agent, request.capability)}")
    if with_candidates and (len(decision.candidates) > 1 or not decision.routed):
        for rank, each in enumerate(decision.candidates, 1):
            show(f"  {rank}. {each.confidence:.2f}  {_target(each.agent, each.capability)}")


def show_explanation(explanation: Explanation) -> None:
    if explanation.place:
        show(f"  --> {explanation.place}")
    for place in explanation.outranked_rules:
        show(f"  the rule at {place} also matches, and comes later")
    for rank, each in enumerate(explanation.standings, 1):
        target = _target(each.agent, each.capability)
        show(f"\n{rank}. {each.confidence:.2f}  {target}: {each.verdict}")
        _show_texts("like", each.examples)
        _show_texts("excludes", each.exclusions)
    if explanation.nobody:
        show("\nNo agent:")
        _show_texts("like", explanation.nobody)
    if explanation.scored_by:
        show(f"\nScored by {explanation.scored_by}.")


def _show_texts(label: str, texts: Sequence[Resemblance]) -> None:
    for each in texts:
        where = each.place or "built in"
        show(f'     {label} "{one_line(each.text, 60)}"  {each.similarity:.2f}  {where}')


def _target(agent: str, capability: str | None) -> str:
    return f"{agent} ({capability})" if capability else agent
