"""`reach explain`."""

from typing import Annotated

import typer

from reach_cli.cli.options import Format, FormatOption


def register(app: typer.Typer) -> None:
    app.command()(explain)


def explain(
    code: Annotated[
        str | None, typer.Argument(help="A rule's code or name. Without one, all are listed.")
    ] = None,
    format: FormatOption = Format.TEXT,
) -> None:
    """Say what a lint code means, and how to mend its finding.

    \b
    Example:
      reach explain R301
    """
    from reach_cli.cli.output import show, show_json
    from reach_cli.core.errors import NotFound, did_you_mean
    from reach_cli.lint.catalogue import catalogue, find_rule

    rules = list(catalogue().values())
    if code is not None:
        if (asked := find_rule(code)) is None:
            help = did_you_mean(code, (rule.name for rule in rules))
            raise NotFound(f'there is no rule "{code}"', help=help or "list them: reach explain")
        rules = [asked]
    if format is Format.JSON:
        keys = ("code", "name", "severity", "ignorable", "summary", "page")
        show_json({"rules": [{key: getattr(rule, key) for key in keys} for rule in rules]})
    elif code is None:
        for rule in rules:
            show(f"{rule.code}  {rule.severity:7}  {rule.summary}")
    else:
        (rule,) = rules
        show(f"{rule.code} {rule.name} ({rule.severity})\n\n{rule.summary}\n\n{rule.page}")
