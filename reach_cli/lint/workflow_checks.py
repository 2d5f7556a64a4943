"""What must hold of a workflow's steps, whether a file declares them or a planner wrote them."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from reach_cli.config.registry import Registry
from reach_cli.config.workflow import INPUT, Step, Workflow
from reach_cli.core.errors import did_you_mean
from reach_cli.core.place import Place
from reach_cli.core.template import roots_of
from reach_cli.lint.finding import Finding, repeats, unknown


def cycles(workflow: Workflow, registry: Registry) -> Iterator[Finding]:
    try:
        TopologicalSorter({step.id: step.needs for step in workflow.steps}).prepare()
    except CycleError as error:
        ring = [workflow.by_id[name] for name in reversed(error.args[1])]
        yield Finding(
            f"these steps need each other: {' -> '.join(step.id for step in ring)}",
            ring[0].place("needs"),
            "take one of them out of the other's `needs`",
            tuple((step.place("needs"), f'"{step.id}" needs the next') for step in ring[1:-1]),
        )


def step_names(workflow: Workflow, registry: Registry) -> Iterator[Finding]:
    if not workflow.steps and workflow.is_intact("steps"):
        yield Finding("there are no steps", workflow.place("steps"), "add one")
    for step, first in repeats(workflow.steps, lambda step: step.id):
        yield Finding(
            f'two steps have the id "{step.id}"',
            step.place("id"),
            "rename one",
            ((first.place("id"), "the first"),),
        )
    for step in workflow.steps:
        if INPUT in workflow.keys_written_by(step):
            yield Finding(
                f'step "{step.id}" would overwrite "{INPUT}", which the run starts with',
                step.place("writes" if step.writes else "id"),
                "use another name",
            )


def dangling(workflow: Workflow, registry: Registry) -> Iterator[Finding]:
    sources = registry.settings.events
    # A step with a fault of its own has been left out, and is not missing.
    named_steps = list(_named_steps(workflow)) if workflow.is_intact("steps") else []
    for name, place in named_steps:
        yield from unknown("step", name, workflow.by_id, place)
    if trigger := workflow.trigger:
        yield from unknown("event source", trigger.source, sources, trigger.place("source"))
    for step in workflow.steps:
        for kind, field, known in (
            ("agent", "agent", registry.agents),
            ("agent", "planner", registry.agents),
            ("capability", "capability", registry.owners),
            ("tool", "tool", registry.tools),
        ):
            if (name := getattr(step, field)) is not None:
                yield from unknown(kind, name, known, step.place(field))
        if event := step.event:
            yield from unknown("event source", event.source, sources, event.place("source"))
            if event.source in sources and sources[event.source].key is None:
                yield Finding(
                    f'events from "{event.source}" have no key to be awaited by',
                    event.place("key"),
                    f"set `events.{event.source}.key` in reach.yaml",
                )


def _named_steps(workflow: Workflow) -> Iterator[tuple[str, Place]]:
    for step in workflow.steps:
        yield from ((need, step.place("needs", at)) for at, need in enumerate(step.needs))
    for rule in workflow.blackboard.values():
        for field in ("readers", "writers"):
            names = getattr(rule, field) or ()
            yield from ((name, rule.place(field, at)) for at, name in enumerate(names))


def blackboard(workflow: Workflow, registry: Registry) -> Iterator[Finding]:
    if not workflow.is_intact("steps"):
        return
    writers: dict[str, list[Step]] = {INPUT: []}
    for step in workflow.steps:
        for key in workflow.keys_written_by(step):
            writers.setdefault(key, []).append(step)
    for step in workflow.steps:
        rule = workflow.blackboard.get(step.key)
        if rule and rule.writers is not None and step.id not in rule.writers:
            yield Finding(
                f'step "{step.id}" may not write "{step.key}"',
                step.place("writes" if step.writes else "id"),
                f"add it to `blackboard.{step.key}.writers`, or write another key",
            )
        for key, field in step.references.items():
            if key != INPUT:
                yield from _unreadable(workflow, step, key, writers, step.place(field))
    for wording in workflow.reply:
        roots = {root for expression in wording.expressions for root in roots_of(expression)}
        for key in sorted(roots - writers.keys()):
            yield _unwritten(key, writers, wording.place("text"))
    for key in workflow.blackboard.keys() - writers.keys():
        yield _unwritten(key, writers, workflow.place("blackboard", key, key=True))
    if (trigger := workflow.trigger) and trigger.when:
        for key in sorted(roots_of(trigger.when) - {INPUT}):
            yield _unwritten(key, {INPUT: []}, trigger.place("when"))


def _unreadable(
    workflow: Workflow, step: Step, key: str, writers: dict[str, list[Step]], place: Place
) -> Iterator[Finding]:
    if key not in writers:
        yield _unwritten(key, writers, place)
    elif not any(writer.id in workflow.earlier[step.id] for writer in writers[key]):
        yield Finding(
            f'step "{step.id}" reads "{key}", but needs no step that writes it',
            place,
            f'add "{writers[key][0].id}" to its `needs`',
        )
    elif not workflow.may_read(step.id, key):
        yield Finding(
            f'step "{step.id}" may not read "{key}"', place, f"add it to `blackboard.{key}.readers`"
        )


def _unwritten(key: str, writers: dict[str, list[Step]], place: Place) -> Finding:
    cure = f"a run's input is `{INPUT}.{key}`; text is written '{key}', and a value `{key}`"
    return Finding(f'nothing writes "{key}"', place, did_you_mean(key, writers) or cure)


ALL = (cycles, step_names, dangling, blackboard)
