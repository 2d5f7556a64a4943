"""`reach route`."""

from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, Format, FormatOption, ModelOption


def register(app: typer.Typer) -> None:
    app.command()(route)


def route(
    text: Annotated[str, typer.Argument(help="The message.")],
    config: ConfigOption = HERE,
    caller: Annotated[str, typer.Option(help="Who asks.")] = "user_proxy",
    capability: Annotated[str | None, typer.Option(help="Ask for this capability.")] = None,
    channel: Annotated[str | None, typer.Option(help="For rules with `when`.")] = None,
    tenant: Annotated[str | None, typer.Option(help="For rules with `when`.")] = None,
    metadata: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="For rules with `when`.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="AGENT", help="Route as in a session with this agent.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Show the evidence, and why the others lost.")
    ] = False,
    model: ModelOption = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Show which agent would get a message, calling none.

    \b
    reach route "where is my parcel" -c sample_registry --explain
    """
    from dataclasses import asdict

    from reach_cli.cli.output import show_json
    from reach_cli.cli.views.build import build_progress
    from reach_cli.cli.views.route import show_decision, show_explanation
    from reach_cli.core.decision import Conversation, RoutingContext
    from reach_cli.core.errors import NotFound, did_you_mean
    from reach_cli.lint.load import load_registry
    from reach_cli.routing.build import build_router
    from reach_cli.routing.explain import explain_decision

    pairs = dict(map(_key_and_value, metadata or ()))
    context = RoutingContext(caller, channel, tenant, pairs, capability, None, Conversation(after))
    registry = load_registry(config)
    if after and after not in registry.agents:
        raise NotFound(f'there is no agent "{after}"', help=did_you_mean(after, registry.agents))
    with build_progress() as progress:
        router = build_router(registry, model=model, progress=progress)
    decision = router.route(text, context)
    explanation = explain_decision(router, text, context, decision) if explain else None
    if format is Format.JSON:
        show_json(asdict(decision) | ({"explanation": explanation} if explanation else {}))
    else:
        show_decision(decision, with_candidates=explanation is None)
        if explanation:
            show_explanation(explanation)


def _key_and_value(pair: str) -> tuple[str, str]:
    key, equals, value = pair.partition("=")
    if not equals:
        raise typer.BadParameter(f"write it as {pair}=VALUE", param_hint="--metadata")
    return key, value
