"""A language model behind an OpenAI-compatible endpoint."""

from pydantic import Field, PositiveInt

from reach_cli.config.declaration import Declaration, EnvText, SecretText


class ModelSettings(Declaration):
    model: EnvText = Field(description="The model's name.")
    api_base: EnvText | None = Field(None, description="The endpoint; OpenAI's when absent.")
    api_key: SecretText | None = Field(
        None, description="The key; `OPENAI_API_KEY` when the endpoint is OpenAI's."
    )
    timeout_ms: PositiveInt = Field(5000, description="How long one call may take.")
