import typer

from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption, ModelOption


def doctor(
    config: ConfigOption = HERE,
    db: DbOption = None,
    model: ModelOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Check secrets, store, model, agents and channels.

    No agent and no user gets a message. Exits 1 if a check fails.

    \b
    Example:
      reach doctor -c sample_registry
    """
    import asyncio

    from reach_cli.cli.output import one_line, show, show_json
    from reach_cli.lint.load import load_registry
    from reach_cli.server.doctor import examine

    checks = asyncio.run(examine(load_registry(config), db, model))
    failed = sum(check.status == "failed" for check in checks)
    if output is Format.JSON:
        show_json({"ok": not failed, "checks": checks})
    else:
        for check in checks:
            show(f"{check.status:<8}{check.name}: {one_line(check.detail, 400)}")
            if check.place:
                show(f"        --> {check.place}")
            if check.help:
                show(f"        help: {check.help}")
        show(f"\n{failed} of {len(checks)} checks failed" if failed else "\nReady to serve.")
    if failed:
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(doctor)
