"""The `reach` command: gathers the commands and turns errors into messages."""

import gc
import io
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from reach_cli.cli import commands
from reach_cli.core.errors import ReachError

_INTERRUPTED = 130


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"reach {version('reach-cli')}")
        raise typer.Exit


def build_app(only: str | None = None) -> typer.Typer:
    """Every command, or just the module named `only` if there is one, which starts faster."""
    app = typer.Typer(
        name="reach",
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )

    @app.callback()
    def reach(
        version: Annotated[
            bool,
            typer.Option(
                "--version", callback=_show_version, is_eager=True, help="Show the version."
            ),
        ] = False,
    ) -> None:
        """The switchboard for a company's AI agents."""

    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in [only] if only in names else names:
        import_module(f"{commands.__name__}.{name}").register(app)
    return app


def run(arguments: list[str]) -> int:
    """Run one command line and give its exit code."""
    try:
        build_app(arguments[0] if arguments else None)(arguments, prog_name="reach")
    except SystemExit as stop:
        if stop.code == _INTERRUPTED:
            return _interrupted()
        return stop.code if isinstance(stop.code, int) else 0
    except KeyboardInterrupt:
        return _interrupted()
    except (ReachError, OSError) as error:
        return _could_not_run(error)
    except UnicodeEncodeError:
        # Python hands on bytes that are not UTF-8 as lone surrogates, which nothing can store.
        cure = "set the terminal to UTF-8, or rename the file"
        return _could_not_run(ReachError("an argument or a file's name is not UTF-8", help=cure))
    return 0


def _interrupted() -> int:
    sys.stderr.write("interrupted\n")
    return _INTERRUPTED


def _could_not_run(error: ReachError | OSError) -> int:
    from reach_cli.cli.output import show_error

    show_error(error)
    return 2


def main() -> None:
    # Idle BLAS threads spin, and take the cores that the encoder needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Registries and logs are many objects that stay, which frequent collections only walk.
    gc.set_threshold(50_000, 20, 20)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
