"""An action keeps the tool as it was declared: an approval covers that, not a later edit."""

from functools import lru_cache

from reach_cli.config.tool import Tool


def definition_of(tool: Tool) -> str:
    """It holds `${NAME}` as written, never the secret behind it."""
    return tool.model_dump_json(exclude_none=True, exclude={"description", "parameters"})


@lru_cache(maxsize=1024)
def tool_of(definition: str) -> Tool:
    return Tool.model_validate_json(definition)
