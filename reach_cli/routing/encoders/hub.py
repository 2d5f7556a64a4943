"""Downloads a model from the Hugging Face hub, or from the mirror that HF_ENDPOINT names."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError, HFValidationError

from reach_cli.core.secrets import redact
from reach_cli.routing.progress import Progress

_POOLING = "1_Pooling/config.json"
_PATIENCE_SECONDS = 10


def download(name: str, files: Sequence[str], progress: Progress) -> Path:
    """The folder that holds the files. Raises ValueError with the reason when there is none."""
    repository = name if "/" in name else f"sentence-transformers/{name}"
    hub = redact(constants.ENDPOINT)
    try:
        cached = [try_to_load_from_cache(repository, file) for file in (*files, _POOLING)]
        if all(isinstance(path, str) for path in cached[:-1]) and cached[-1] is not None:
            return Path(str(cached[0])).parent
        # A download retries for minutes. This asks once, so that a missing hub fails at once.
        weights = get_hf_file_metadata(hf_hub_url(repository, files[-1]), timeout=_PATIENCE_SECONDS)
        progress(f"Downloading {repository} ({(weights.size or 0) / 1e6:.0f} MB, once)", 0, 0)
        with suppress(EntryNotFoundError):
            hf_hub_download(repository, _POOLING)
        paths = [hf_hub_download(repository, file) for file in files]
        return Path(paths[0]).parent
    except HFValidationError:
        raise ValueError("it is neither a folder nor a name on the hub") from None
    except EntryNotFoundError:
        raise ValueError(f"{hub} lacks one of its files {', '.join(files)}") from None
    except HfHubHTTPError as error:
        raise ValueError(f"{hub} answered {error.response.status_code} for it") from None
    except Exception as error:  # The hub's HTTP client, and so its errors, vary with its version.
        raise ValueError(f"it could not be fetched from {hub}: {redact(str(error))}") from None
