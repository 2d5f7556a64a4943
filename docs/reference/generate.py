"""Writes the reference pages from the code: python docs/reference/generate.py"""

import ast
import inspect
import re
from enum import Enum
from itertools import pairwise
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

from pydantic import BaseModel
from typer.main import get_command

from reach_cli.cli.app import build_app
from reach_cli.config.accounts import BUILT_IN, Account
from reach_cli.config.complaints import models_in
from reach_cli.config.declaration import Seconds, keys_of
from reach_cli.config.schema import FILE_KINDS
from reach_cli.config.writing import inline
from reach_cli.core import bounds
from reach_cli.core.rate import Rate
from reach_cli.core.secrets import Deferred, Secret
from reach_cli.lint.catalogue import catalogue

HERE = Path(__file__).parent
NOTICE = "<!-- Written by docs/reference/generate.py from the code. Edit the code. -->"
FILES = {"settings": "reach.yaml"}
TYPES = {
    str: "text",
    int: "whole number",
    float: "number",
    bool: "true or false",
    Deferred: "text",
    Secret: "secret",
    Rate: "rate",
}


def commands(command=None, parent=None, name="reach"):
    """Every command and subcommand, each with the context that its help needs."""
    command = command or get_command(build_app())
    context = command.context_class(
        command, parent, name, **{**command.context_settings, "terminal_width": 100}
    )
    yield command, context
    for child_name, child in sorted(getattr(command, "commands", {}).items()):
        if not child.hidden:
            yield from commands(child, context, child_name)


def commands_page():
    yield "# Commands\n"
    yield "Exit code 0: fine. 1: findings, or a gate or an expectation failed. 2: could not run."
    yield "Results go to stdout, and progress and notes to stderr.\n"
    for command, context in commands():
        text = "\n".join(line.rstrip() for line in command.get_help(context).splitlines())
        yield f"## {context.command_path}\n\n```text\n{text}\n```\n"


def sections():
    """Each kind of declaration once, titled by the first place where it can stand."""
    titles = {}

    def visit(kind, title):
        if kind in titles:
            return
        titles[kind] = title
        for key, field in keys_of(kind).items():
            path = f"{title}{'.' if ': ' in title else ': '}{key}"
            for inner in models_in(field.annotation):
                visit(inner, path)
                for platform, account in BUILT_IN.items() if inner is Account else ():
                    visit(account, f"{path}, type {platform}")

    for name, kind in FILE_KINDS.items():
        visit(kind, FILES.get(name, f"{name.capitalize()} file"))
    return titles


def settings_page():
    yield "# Settings\n"
    yield "Every key of every file. [Projects](../projects.md) says how values are written.\n"
    titles = sections()
    for kind, title in titles.items():
        yield f"{'###' if ': ' in title else '##'} {title}\n"
        yield "| Key | Type | Default | Meaning |\n|---|---|---|---|"
        for key, field in keys_of(kind).items():
            is_duration = get_args(Seconds)[1] in field.metadata
            typed = "duration" if is_duration else type_name(field.annotation, titles)
            cells = (f"`{key}`", typed, default(field, is_duration), field.description or "")
            yield "| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |"
        yield ""


def type_name(annotation, titles):
    origin, parts = get_origin(annotation), get_args(annotation)
    if annotation == Seconds:
        return "duration"
    if origin is Annotated:
        return type_name(parts[0], titles)
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in parts)
    if origin in (Union, UnionType):
        return " or ".join(type_name(part, titles) for part in parts if part is not NoneType)
    if origin in (tuple, list):
        return f"list of {type_name(parts[0], titles)}"
    if origin is dict:
        return f"mapping to {type_name(parts[1], titles)}"
    if annotation in titles:
        anchor = re.sub(r"[^\w -]", "", titles[annotation]).lower().replace(" ", "-")
        return f"[keys](#{anchor})"
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return ", ".join(f"`{member.value}`" for member in annotation)
    return TYPES.get(annotation, "any value")


def default(field, is_duration):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    if value in (None, "", (), {}) or isinstance(value, BaseModel):
        return ""
    if is_duration:
        units = ((86400, "d"), (3600, "h"), (60, "m"))
        size, unit = next((each for each in units if value and not value % each[0]), (1, "s"))
        return f"`{value / size:g}{unit}`"
    return f"`{inline(getattr(value, 'template', value))}`"


def lint_page():
    yield "# Lint codes\n"
    yield "What [`reach validate`](../validate.md) reports. `reach explain CODE` prints one page.\n"
    yield "| Code | Severity | Finding |\n|---|---|---|"
    for rule in catalogue().values():
        link = f"[{rule.code}](#{rule.code.lower()}-{rule.name})"
        yield f"| {link} | {rule.severity} | {rule.summary} |"
    yield ""
    for rule in catalogue().values():
        yield f"## {rule.code} {rule.name}\n\n{rule.summary}\n\n{rule.page}\n"


def limits_page():
    yield "# Limits\n"
    yield "Sizes are fixed. Rates are the project's to set, in these [settings](settings.md):"
    rates = {
        f"`{key}`"
        for kind in sections()
        for key, field in keys_of(kind).items()
        if type_name(field.annotation, {}) == "rate"
    }
    yield ", ".join(sorted(rates)) + ".\n"
    yield "| Limit | On |\n|--:|---|"
    statements = ast.parse(inspect.getsource(bounds)).body
    for assignment, docstring in pairwise(statements):
        if isinstance(assignment, ast.Assign) and isinstance(docstring, ast.Expr):
            yield f"| {amount(assignment.targets[0].id)} | {docstring.value.value} |"
    yield ""


def amount(name):
    value, unit = getattr(bounds, name), name.rpartition("_")[2].lower()
    if unit == "bytes":
        return f"{value // bounds.MIB:,} MiB" if value >= bounds.MIB else f"{value // 1024} KiB"
    return f"{value:,} {unit}" if unit in ("characters", "seconds") else f"{value:,}"


def pages():
    makers = {
        "commands": commands_page,
        "settings": settings_page,
        "lint-codes": lint_page,
        "limits": limits_page,
    }
    return {HERE / f"{name}.md": "\n".join((NOTICE, *lines())) for name, lines in makers.items()}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8", newline="\n")
