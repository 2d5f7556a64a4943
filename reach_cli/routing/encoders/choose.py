"""Picks the encoder that a project's settings, or `--model`, name."""

import os
from pathlib import Path

from reach_cli.config.registry import Registry
from reach_cli.core.encoder import NO_MODEL, Encoder
from reach_cli.core.errors import ReachError
from reach_cli.core.secrets import Secret
from reach_cli.routing.progress import Progress

_OPENAI = "https://api.openai.com/v1"


def choose_encoder(registry: Registry, model: str | None, progress: Progress) -> Encoder | None:
    semantic = registry.settings.routing.semantic
    name = model or semantic.embedding_model
    if name.lower() == NO_MODEL:
        return None
    # The endpoint belongs to the file's model: `--model` may name a local one instead.
    at_endpoint = semantic.api_base is not None and name == semantic.embedding_model
    if not at_endpoint and not name.startswith("text-embedding-"):
        from reach_cli.routing.encoders.models import open_local

        return open_local(name, Path() if model else registry.root, progress)

    from reach_cli.routing.encoders.remote import RemoteEncoder

    key = semantic.api_key.get() if semantic.api_key else None
    if semantic.api_base:
        return RemoteEncoder(name, semantic.api_base.get(), key)
    if not key and not os.environ.get("OPENAI_API_KEY"):
        raise ReachError(
            f'the model "{name}" is OpenAI\'s, and OPENAI_API_KEY is not set',
            help="set it; or name a local model with --model NAME or a folder with --model PATH; "
            "or route on text features alone with --model none",
            place=None if model else semantic.place("embedding_model"),
        )
    base = os.environ.get("OPENAI_BASE_URL") or _OPENAI
    return RemoteEncoder(name, base, key or Secret("${OPENAI_API_KEY}").get())
