from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, DbOption, ModelOption


def serve(
    config: ConfigOption = HERE,
    host: Annotated[str | None, typer.Option(help="In place of `server.host`.")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="In place of `server.port`.")
    ] = None,
    db: DbOption = None,
    model: ModelOption = None,
    workers: Annotated[
        int, typer.Option(min=1, max=256, help="Processes that share the port.")
    ] = 1,
    demo: Annotated[bool, typer.Option("--demo", help="Answer with stand-in agents.")] = False,
    debug: Annotated[bool, typer.Option("--debug", help="Log each decision's scores.")] = False,
) -> None:
    """Run the gateway in the foreground.

    It logs READY once it can route, follows changes to the project's files, and on SIGTERM or
    Ctrl-C lets running turns finish.

    \b
    Example:
      reach serve -c sample_registry --demo
    """
    import secrets

    from reach_cli.cli.event_loop import run_async
    from reach_cli.cli.log_lines import start_logging
    from reach_cli.cli.output import note
    from reach_cli.config.extras import require_extras
    from reach_cli.config.settings import ApiKey
    from reach_cli.offline.remote.live import live_registry
    from reach_cli.routing.build import build_router
    from reach_cli.server import serving
    from reach_cli.server.access import Keyring, needs_keys
    from reach_cli.transports.stand_in import stand_in

    registry = live_registry(config, db)
    settings = registry.settings.server
    host = host or settings.host
    keys = []
    if demo and not settings.api_keys and needs_keys(registry, host):
        key = secrets.token_urlsafe(24)
        keys.append(ApiKey.model_validate({"key": key, "caller": "*", "role": "admin"}))
        note(f"This demo's API key: {key}")
    # These refuse before the port is opened or a model loaded.
    Keyring(registry, host, keys)
    require_extras(registry)
    router = build_router(registry, model=model)
    with serving.listen(host, settings.port if port is None else port) as listener:
        start_logging(settings.log_format)
        options = serving.ServeOptions(config, db, model, debug, keys, stand_in if demo else None)
        if workers == 1:
            run_async(serving.serve(router, listener, options))
        else:
            from reach_cli.cli.workers import serve_in_workers

            del router  # built to fill the cache once, and to fail early
            serve_in_workers(workers, listener, registry.settings, options)


def register(app: typer.Typer) -> None:
    app.command()(serve)
