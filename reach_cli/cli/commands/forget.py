from typing import Annotated

import typer

from reach_cli.cli.options import HERE, ConfigOption, DbOption, Format, FormatOption


def forget(
    user: Annotated[str, typer.Option(help="The `user_id` to erase.")],
    tenant: Annotated[str | None, typer.Option(help="Only in this tenant.")] = None,
    config: ConfigOption = HERE,
    db: DbOption = None,
    output: FormatOption = Format.TEXT,
) -> None:
    """Erase one user's sessions, traces and profile.

    Their unsent actions are cancelled. Exits 1 if some action of theirs may have gone through and
    still needs settling.

    \b
    Example:
      reach forget --user u_1042
    """
    from reach_cli.cli.output import show, show_json
    from reach_cli.cli.stored import with_store
    from reach_cli.core.errors import ReachError
    from reach_cli.store import retention

    if not user:
        raise ReachError("--user is empty", help="name the user_id to erase")

    forgotten = with_store(config, db, lambda store: retention.forget(store, user, tenant))
    if output is Format.JSON:
        show_json(forgotten)
    else:
        counts = [f"{name}: {count}" for name, count in forgotten.erased.items() if count]
        show("\n".join([f'Forgot "{user}".', *counts]) if counts else f'Nothing names "{user}".')
        for name, ids in forgotten.to_settle.items():
            if ids:
                show(f"{name}: {', '.join(ids)}")
    if any(forgotten.to_settle.values()):
        raise typer.Exit(1)


def register(app: typer.Typer) -> None:
    app.command()(forget)
