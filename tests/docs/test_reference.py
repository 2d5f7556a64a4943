from docs.reference import generate
from reach_cli.config.complaints import models_in
from reach_cli.config.declaration import keys_of


def test_the_reference_is_up_to_date():
    stale = [
        path.name for path, text in generate.pages().items() if path.read_text("utf-8") != text
    ]
    assert not stale, "run: python docs/reference/generate.py"


def test_every_command_and_option_has_help():
    silent = [
        f"{context.command_path}: {part.name}"
        for command, context in generate.commands()
        for part in (command, *command.params)
        if not part.help
    ]
    assert silent == []


def test_every_setting_has_help():
    silent = [
        f"{title}: {key}"
        for kind, title in generate.sections().items()
        for key, field in keys_of(kind).items()
        if not field.description and not any(models_in(field.annotation))
    ]
    assert silent == []
